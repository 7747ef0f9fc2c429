/* Tables as pipelines write them: with numeric ids, tallies, or a line for each entry, and joined
 * with cat or paste. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/annotation.h"
#include "support/io/text_fixtures.h"

static const double counts[] = {5, 0, 2, 12, 40, 7, 3, 3};

/* A text that holds `counts` as 4 x 2, with its names and those of its annotations. */
typedef struct {
    const char *text;
    const char *rows;
    const char *columns;
    const char *annotations;
} form;

static void assert_labels(const cv_labels *rows, const cv_labels *columns, const form *expected) {
    char found[256] = "";
    char *end = found;
    for (int i = 0; i < rows->annotation_count; i++)
        end = stpcpy(stpcpy(end, i ? "|" : ""), rows->annotations[i].name);
    assert_string_equal(found, expected->annotations);
    assert_names(&rows->names, expected->rows);
    assert_names(&columns->names, expected->columns);
}

static void assert_forms(const form *forms, size_t count) {
    for (size_t i = 0; i < count; i++) {
        write_input(forms[i].text);
        cv_input input = must_read(INPUT());
        assert_labels(&input.rows, &input.columns, &forms[i]);
        assert_matrix(&input.matrix, 4, 2, counts);
        cv_input_free(&input);

        write_gzip_input(forms[i].text, 9);
        input = must_read(INPUT(.orientation = CV_ORIENTATION_TRANSPOSED));
        assert_labels(&input.columns, &input.rows, &forms[i]);
        assert_matrix(&input.matrix, 2, 4, (double[]){5, 2, 40, 3, 0, 12, 7, 3});
        cv_input_free(&input);
    }
}

static void ids_and_places_are_no_data(void **state) {
    (void)state;
    static const form forms[] = {
        {"## Rhapsody\nCell_Index,u,v\n551,5,0\n36,2,12\n907,40,7\n4,3,3\n", "551|36|907|4", "u|v",
         ""},
        {"Entrez Gene\tu\tv\n551\t5\t0\n36\t2\t12\n907\t40\t7\n4\t3\t3\n", "551|36|907|4", "u|v",
         ""},
        {"Hugo_Symbol\tEntrez_Gene_Id\tu\tv\na\t71\t5\t0\nb\t\t2\t12\nc\tNA\t40\t7\nd\t9\t3\t3\n",
         "a|b|c|d", "u|v", "Entrez_Gene_Id"},
        {"gene;u;v;ENTREZID\na;5;0;71.0\nb;2;12;8.0\nc;40;7;\nd;3;3;9.0\n", "a|b|c|d", "u|v",
         "ENTREZID"},
        {"fov,cell_ID,u,v\n1,1,5,0\n1,2,2,12\n2,1,40,7\n2,2,3,3\n", "", "u|v", "fov|cell_ID"},
        {"FOV,cell,u,v\n1,1,5,0\n1,2,2,12\n2,1,40,7\n2,2,3,3\n", "", "u|v", "FOV|cell"},
        {"fov,cell_ID,cell,u,v\n1,1,a,5,0\n1,2,b,2,12\n2,1,c,40,7\n2,2,d,3,3\n", "a|b|c|d", "u|v",
         "fov|cell_ID"},
        {"ImageNumber,ObjectNumber,Metadata_Dose,u,Number_Object_Number,v,Parent_Nuclei\n"
         "1,1,0.5,5,1,0,1\n1,2,0.5,2,2,12,2\n2,1,1.5,40,1,7,1\n2,2,1.5,3,2,3,2\n",
         "", "u|v", "ImageNumber|ObjectNumber|Metadata_Dose|Number_Object_Number|Parent_Nuclei"},
        {"Object Number,u,v,Parent Nuclei\n1,5,0,1\n2,2,12,1\n3,40,7,2\n4,3,3,2\n", "1|2|3|4",
         "u|v", "Parent Nuclei"},
        {"Image,Cells,Cells,Nuclei\nImageNumber,ObjectNumber,u,v\n1,1,5,0\n1,2,2,12\n2,1,40,7\n2,2,"
         "3,3\n",
         "", "u|v", "ImageNumber|ObjectNumber"},
        {"a\t1\t1\t9\t-\t9\t5\t0\nb\t1\t20\t29\t-\t10\t2\t12\nc\t2;2\t6;8\t7;9\t-;-"
         "\t4\t40\t7\nd\tX\t8\t9\t+\t2\t3\t3\n",
         "a|b|c|d", "", "column_2|column_3|column_4|column_5|column_6"},
        {"chr1 1 9 p 70 . 5 0\nchr1 20 29 q 80 . 2 12\nchr2 6 69 r 0 . 40 7\nchrX 8 89 s 9 . 3 3\n",
         "chr1|chr1|chr2|chrX", "", "column_2|column_3|column_4|column_5|column_6"},
        {"gene,Length (bp),u,v\na,9,5,0\nb,8,2,12\nc,7,40,7\nd,6,3,3\n", "a|b|c|d", "u|v",
         "Length (bp)"},
        {"Geneid,Start,End,Length,u,v\na,1,9,9,5,0\nb,20;40,29;49,20,2,12\nc,60,69,10,40,7\n"
         "d,80,89,10,3,3\n",
         "a|b|c|d", "u|v", "Start|End|Length"},
        {"Geneid Length u v\na 900 5 0\nb 200 2 12\nc 100 40 7\nd 100 3 3\n", "a|b|c|d", "u|v",
         "Length"},
        {"Name\tLength\tEffectiveLength\tTPM\tNumReads\na\t900\t7.5\t5\t0\nb\t200\t1.5\t2\t12\n"
         "c\t100\t2.5\t40\t7\nd\t100\t3.5\t3\t3\n",
         "a|b|c|d", "TPM|NumReads", "Length|EffectiveLength"},
        {",chr,start,end,strand,u,v\na,1,1,9,1,5,0\nb,1,20,29,-1,2,12\nc,2,6,69,1,40,7\n"
         "d,X,8,89,1,3,3\n",
         "a|b|c|d", "u|v", "chr|start|end|strand"},
        {"chr1\t1\t9\t5\t0\nchr1\t20\t29\t2\t12\nchr2\t6\t69\t40\t7\nchrX\t8\t89\t3\t3\n",
         "chr1|chr1|chr2|chrX", "", "column_2|column_3"},
        {",Unnamed: 0,u,v\n0,0,5,0\n1,1,2,12\n2,2,40,7\n3,3,3,3\n", "0|1|2|3", "u|v", "Unnamed: 0"},
        {"#1."
         "2\n4\t2\nName\tDescription\tu\tv\na\tna\t5\t0\nb\tna\t2\t12\nc\tna\t40\t7\nd\tna\t3\t3\n",
         "a|b|c|d", "u|v", "Description"},
        {",Length,u.bam,v.bam\na,9,5,0\nb,8,2,12\nc,7,40,7\nd,6,3,3\n", "a|b|c|d", "u.bam|v.bam",
         "Length"},
        {"#'chr'\t'start'\t'end'\tu\tv\n1\t1\t9\t5\t0\n1\t20\t29\t2\t12\n2\t6\t69\t40\t7\n"
         "2\t8\t89\t3\t3\n",
         "", "u|v", "'chr'|'start'|'end'"},
        {"...1,u,v\n551,5,0\n36,2,12\n907,40,7\n4,3,3\n", "551|36|907|4", "u|v", ""},
        {"u,v,Cell_Index\n5,0,551\n2,12,36\n40,7,907\n3,3,4\n", "551|36|907|4", "u|v", ""},
        {"u,v,fov,cell_ID\n5,0,1,1\n2,12,1,2\n40,7,1,3\n3,3,1,4\n", "", "u|v", "fov|cell_ID"},
        {"u,v,kind,gene_id\n5,0,p,a\n2,12,p,b\n40,7,q,c\n3,3,q,d\n", "a|b|c|d", "u|v", "kind"},
        {"u,v,label\n5,0,1\n2,12,0\n40,7,1\n3,3,1\n", "", "u|v", "label"},
        {"NAME\tu\tv\tkind\nTYPE\tnumeric\tnumeric\tgroup\n11\t5\t0\t1\n4\t2\t12\t1\n9\t40\t7\t2\n"
         "7\t3\t3\t2\n",
         "11|4|9|7", "u|v", "kind"},
    };
    assert_forms(forms, LENGTH(forms));
}

static void ids_may_be_written_like_measurements(void **state) {
    (void)state;
    static const form forms[] = {
        {"id,u,v\n71.0,5,0\n8.0,2,12\n9.0,40,7\n4.0,3,3\n", "71|8|9|4", "u|v", ""},
        {"id;u;v\n71,0;5;0\n8,0;2;12\n9,0;40;7\n4,0;3;3\n", "71|8|9|4", "u|v", ""},
        {"Cell_Index,u,v\n71,5,0\n1e+05,2,12\n1.5951E+04,40,7\n4,3,3\n", "71|100000|15951|4", "u|v",
         ""},
        {"entrez\tu\tv\n15,951\t5\t0\n8\t2\t12\n1 200\t40\t7\n4\t3\t3\n", "15951|8|1200|4", "u|v",
         ""},
        {"entrez\tu\tv\n15.951\t5\t0\n30.049\t2\t12\n1.200\t40\t7\n4.000\t3\t3\n",
         "15951|30049|1200|4000", "u|v", ""},
        {"id;u;v\n998;5;0\n999;2;12\n1.000;40;7\n1;3;3\n", "998|999|1000|1", "u|v", ""},
        {"id,u,v\n1.000,5,0\n2.000,2,12\n3.000,40,7\n4.000,3,3\n", "1.000|2.000|3.000|4.000", "u|v",
         ""},
        {"GeneID,u,GeneID,v\n71.0,5,71.0,0\n8.0,2,8.0,12\n9.0,40,9.0,7\n4.0,3,4.0,3\n", "71|8|9|4",
         "u|v", ""},
    };
    assert_forms(forms, LENGTH(forms));
    write_input("index,u\n1.333,5\n1.512,2\n");
    assert_reads_as(INPUT(), 2, 2, (double[]){1.333, 5, 1.512, 2});
    write_input("ID,OD\n1.333,1.500\n1.512,2.125\n");
    assert_reads_as(INPUT(), 2, 2, (double[]){1.333, 1.5, 1.512, 2.125});
    write_input("ID,n\n1.333,5\n1.512,2\n");
    assert_reads_as(INPUT(.id_column = CV_ID_COLUMN_NONE), 2, 2, (double[]){1.333, 5, 1.512, 2});
    write_input("sample,u\n5.0,1\n5.0,2\n");
    assert_reads_as(INPUT(), 2, 2, (double[]){5, 1, 5, 2});
}

static void a_commented_header_may_stand_above_other_remarks(void **state) {
    (void)state;
    static const form forms[] = {
        {"# u v\n# Source: GEO\na\t5\t0\nb\t2\t12\nc\t40\t7\nd\t3\t3\n", "a|b|c|d", "u|v", ""},
        {"# Source: GEO\na 5 0\nb 2 12\nc 40 7\nd 3 3\n", "a|b|c|d", "", ""},
        {"# u v\nOur report\t\t\n\na\t5\t0\nb\t2\t12\nc\t40\t7\nd\t3\t3\n", "a|b|c|d", "u|v", ""},
        {"# u: red,v: green\n5,0\n2,12\n40,7\n3,3\n", "", "u: red|v: green", ""},
    };
    assert_forms(forms, LENGTH(forms));
}

static void data_under_like_headings_stays_data(void **state) {
    (void)state;
    static const form forms[] = {
        {"ID1,BID\n5,0\n2,12\n40,7\n3,3\n", "", "ID1|BID", ""},
        {"gene,patient,sample\na,5,0\nb,2,12\nc,40,7\nd,3,3\n", "a|b|c|d", "patient|sample", ""},
        {"gene,start,end\na,5,0\nb,2,12\nc,40,7\nd,3,3\n", "a|b|c|d", "start|end", ""},
        {"name,length,width\na,5,0\nb,2,12\nc,40,7\nd,3,3\n", "a|b|c|d", "length|width", ""},
        {"id,parent_age,cell_number\na,5,0\nb,2,12\nc,40,7\nd,3,3\n", "a|b|c|d",
         "parent_age|cell_number", ""},
        {"id,mapped,unmapped\nambiguous,5,0\nN_total,2,12\n__x,40,7\nempty,3,3\n",
         "ambiguous|N_total|__x|empty", "mapped|unmapped", ""},
        {",GAA,IDS\na,5,0\nb,2,12\nc,40,7\nd,3,3\n", "a|b|c|d", "GAA|IDS", ""},
        {"gene,u,v\nIds,5,0\nb,2,12\nc,40,7\nd,3,3\n", "Ids|b|c|d", "u|v", ""},
        {"barcode,genes,umis\na,5,0\nb,2,12\nc,40,7\nd,3,3\n", "a|b|c|d", "genes|umis", ""},
        {"sample,protein,value\na,5,0\nb,2,12\nc,40,7\nd,3,3\n", "a|b|c|d", "protein|value", ""},
        {"kind,u,v\na,5,0\na,2,12\nb,40,7\nb,3,3\n", "a|a|b|b", "u|v", ""},
    };
    assert_forms(forms, LENGTH(forms));
    write_input("doc,apple,label,zoo\na,1,2,3\nb,4,5,6\n");
    assert_reads_as(INPUT(), 2, 3, (double[]){1, 2, 3, 4, 5, 6});
    write_input("fov,batch,u\n1,2,3\n4,5,6\n");
    assert_reads_as(INPUT(.id_column = CV_ID_COLUMN_NONE), 2, 3, (double[]){1, 2, 3, 4, 5, 6});
    write_input("symbol,x,y,value\na,1,2,3\nb,4,5,6\n");
    assert_reads_as(INPUT(), 2, 3, (double[]){1, 2, 3, 4, 5, 6});
    write_input("a,1,7,3,+,5,6\nb,4,5,6,+,7,8\n");
    assert_reads_as(INPUT(), 2, 5, (double[]){1, 7, 3, 5, 6, 4, 5, 6, 7, 8});
    write_input("cell,cluster\na,1\nb,2\n");
    assert_reads_as(INPUT(), 2, 1, (double[]){1, 2});
}

static void ids_may_stand_in_rows(void **state) {
    (void)state;
    write_input(",a,b,c\nfov,1,1,2\ncell_ID,1,2,1\nID1,5,0,2\nv,12,40,7\n");
    cv_input input = must_read(INPUT(.orientation = CV_ORIENTATION_TRANSPOSED));
    assert_matrix(&input.matrix, 3, 2, (double[]){5, 12, 0, 40, 2, 7});
    assert_labels(&input.rows, &input.columns, &(form){NULL, "a|b|c", "ID1|v", "fov|cell_ID"});
    assert_true(cv_annotation_number(cv_find_annotation(&input.rows, "fov"), 2) == 2);
    cv_input_free(&input);
    write_input("time,u\nstart,5\nend,7\nlater,9\n");
    assert_reads_as(INPUT(), 3, 1, (double[]){5, 7, 9});
}

static void genes_keep_their_symbols(void **state) {
    (void)state;
    write_input("gene_id\tgene_name\tu\nN_noFeature\t\t99\nE1\tVKW1\t5\nE2\tNA\t2\nE3\tHQB2\t4\n");
    cv_input input = must_read(INPUT(.orientation = CV_ORIENTATION_TRANSPOSED));
    assert_matrix(&input.matrix, 1, 3, (double[]){5, 2, 4});
    assert_names(&input.columns.names, "E1|E2|E3");
    assert_names(&input.columns.symbols, "VKW1|E2|HQB2");
    cv_input_free(&input);
}

static void tallies_are_left_out_anywhere(void **state) {
    (void)state;
    static const form forms[] = {
        {"N_unmapped\t9\t8\nN_multimapping\t9\t9\nN_noFeature\t9\t9\nN_ambiguous\t9\t9\n"
         "71\t5\t0\n8\t2\t12\n9\t40\t7\n10\t3\t3\n",
         "71|8|9|10", "", ""},
        {"gene,u,v\na,5,0\nb,2,12\nN_ambiguous,9,9\nN_multimapping,9,9\nc,40,7\nd,3,3\n", "a|b|c|d",
         "u|v", ""},
        {"\"\",u,v\n\"__ambiguous\",9,9\n\"__no_feature\",9,9\na,5,0\nb,2,12\nc,40,7\nd,3,3\n",
         "a|b|c|d", "u|v", ""},
        {"id u v\na 5 0\nb 2 12\nc 40 7\nd 3 3\nno_feature 9 9\nambiguous 9 9\n", "a|b|c|d", "u|v",
         ""},
        {"id,X__no_feature,u,v,X__ambiguous\na,9,5,0,9\nb,9,2,12,9\nc,9,40,7,9\nd,9,3,3,9\n",
         "a|b|c|d", "u|v", ""},
        {"id,h-ACGTAC,k-TTGACA,unmapped\na,5,0,9\nb,2,12,9\nc,40,7,9\nd,3,3,9\n", "a|b|c|d",
         "h-ACGTAC|k-TTGACA", ""},
        {",u,v\nCD3,5,0\nCD4,2,12\nTIGIT,40,7\nKLRG1,3,3\nunmapped,9,9\n", "CD3|CD4|TIGIT|KLRG1",
         "u|v", ""},
        {",u,v\na,5,0\nb,2,12\nc,40,7\nd,3,3\n--no-feature,9,9\n--ambiguous,9,9\n", "a|b|c|d",
         "u|v", ""},
        {",N.unmapped,u,v\na,9,5,0\nb,9,2,12\nc,9,40,7\nd,9,3,3\n", "a|b|c|d", "u|v", ""},
        {"gene_id\ttype\tu\tv\nN_unmapped\t\t9\t\nN_ambiguous\t\t9\t\na\tp\t5\t0\nb\tp\t2\t12\n"
         "c\tq\t40\t7\nd\tq\t3\t3\n",
         "a|b|c|d", "u|v", "type"},
    };
    assert_forms(forms, LENGTH(forms));
}

static void tallies_leave_a_sparse_table(void **state) {
    (void)state;
    enum {
        GENES = 40000
    };
    char *text = malloc((size_t)GENES * 32);
    double *expected = calloc((size_t)GENES * 2, sizeof *expected);
    char *end = stpcpy(text, "gene,u,v\n__no_feature,9,9\n");
    for (int gene = 0; gene < GENES; gene++) {
        expected[2 * gene + 1] = gene % 7 ? 0 : gene;
        end += sprintf(end, "g%d,0,%g\n%s", gene, expected[2 * gene + 1],
                       gene == 700 ? "__ambiguous,9,9\n" : "");
    }
    write_input(text);
    cv_input input = must_read(INPUT());
    assert_non_null(input.matrix.row_offsets);
    assert_matrix(&input.matrix, GENES, 2, expected);
    assert_string_equal(name_at(&input.rows.names, 701), "g701");
    cv_input_free(&input);
    free(expected);
    free(text);
}

static void a_small_last_row_is_no_total(void **state) {
    (void)state;
    write_input("id,u\na,500\nb,-500.1\nALL,0.1\n");
    assert_reads_as(INPUT(), 3, 1, (double[]){500, -500.1, 0.1});
    write_input("id,u\na,500\nb,-500\nALL,0.9\n");
    assert_reads_as(INPUT(), 3, 1, (double[]){500, -500, 0.9});
    write_input("id,u\na,500\nb,-500.1\nAll,-0.1\n");
    assert_reads_as(INPUT(), 2, 1, (double[]){500, -500.1});
    write_input("id,u\na,500\nb,-500.1\nTotal,0\n");
    assert_reads_as(INPUT(), 2, 1, (double[]){500, -500.1});
}

static void joined_tables_are_one(void **state) {
    (void)state;
    static const form forms[] = {
        {"cell,u,v\na,5,0\nb,2,12\ncell,u,v\nc,40,7\nd,3,3\n", "a|b|c|d", "u|v", ""},
        {"\xef\xbb\xbf,0,1\r\na,5,0\r\nb,2,12\r\n\xef\xbb\xbf,0,1\r\nc,40,7\r\nd,3,3\r\n",
         "a|b|c|d", "0|1", ""},
        {"u,v\n5,0\nu,v\n2,12\nu,v\n40,7\nu,v\n3,3\n", "", "u|v", ""},
        {"GeneID,u,GeneID,v\n71,5,71,0\n8,2,8,12\n9,40,9,7\n4,3,4,3\n", "71|8|9|4", "u|v", ""},
        {"tag,u,tag.1,v\n71,5,71,0\n8,2,8,12\n9,40,9,7\n4,3,4,3\n", "71|8|9|4", "u|v", ""},
        {"71\t5\t71\t0\n8\t2\t8\t12\n9\t40\t9\t7\n4\t3\t4\t3\n", "71|8|9|4", "", ""},
        {"a\t5\ta\t0\nb\t2\tb\t12\nc\t40\tc\t7\nd\t3\td\t3\n__no_feature\t9\t__no_feature\t9\n",
         "a|b|c|d", "", ""},
        {"Geneid,Length,u,Geneid,Length,v\na,9,5,a,9,0\nb,8,2,b,8,12\nc,7,40,c,7,7\nd,6,3,d,6,3\n",
         "a|b|c|d", "u|v", "Length"},
    };
    assert_forms(forms, LENGTH(forms));

    enum {
        SAMPLES = 300
    };
    char text[SAMPLES * 16];
    double expected[2 * SAMPLES];
    char *end = text;
    for (int i = 0; i < 2 * SAMPLES; i++)
        end += sprintf(end, "%c\t%g%c", "ab"[i / SAMPLES], expected[i] = i * 7 % 10,
                       (i + 1) % SAMPLES ? '\t' : '\n');
    write_input(text);
    assert_reads_as(INPUT(), 2, SAMPLES, expected);
}

static void bad_joins_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"cell,u,v\na,5,0\nb,2,12\ncell,v,u\nc,40,7\n", "line 4, column 2 is 'v', in what looks"},
        {"gene,u\na,5\nb,2\ngene,v\na,40\nb,7\n", "second header"},
        {"gene,n\na,5\nb,2\ngene,n\na,40\nb,7\n", "several tables end to end"},
        {"a 5\nb 2\nc 1\nd 0\ne 4\na 1\nb 1\nc 9\nd 2\ne 0\n", "several tables end to end"},
        {"GeneID,u,GeneID,v\n71,5,71,0\n8,2,9,12\n9,40,8,7\n",
         "line 3, column 3 is '9' in the row"},
        {"GeneID,u\tGeneID,v\n71,5\t71,0\n8,2\t8,12\n", "paste -d,"},
        {"cell,u\na,5\ncell,u,v\nb,2,12\nc,40,7\n", "line 3 ('cell,u,v') looks like a second"},
        {"a\t5\tb\t0\nb\t2\ta\t12\nc\t40\tc\t7\n", "do not line up"},
        {"a 5 1 a 0\nb 2 1 c 12\nc 40 1 b 7\n", "column 4 is 'c' in the row of 'b'"},
        {"gene\tu\r\tgene\tv\r\na\t5\r\ta\t0\r\nb\t2\r\tb\t12\r\n", "remove them with tr -d"},
    };
    assert_texts_refused(cases, LENGTH(cases));
    write_input(cases[2][0]);
    assert_reads_as(INPUT(.id_column = 1), 4, 1, (double[]){5, 2, 40, 7});

    enum {
        GENES = 300
    };
    char text[GENES * 24];
    char *end = text;
    for (int gene = 0; gene < GENES; gene++)
        end += sprintf(end, "g%d\t5\tg%d\t7\n", gene, GENES - 1 - gene);
    write_input(text);
    assert_refused(INPUT(), "column 3 is 'g299' in the row of 'g0'");
}

static void long_tables_become_matrices(void **state) {
    (void)state;
    static const form forms[] = {
        {"gene\tcell\tcount\nu\ta\t5\nu\tb\t2\nu\tc\t40\nu\td\t3\nv\td\t3\nv\tb\t12\nv\tc\t7\n",
         "a|b|c|d", "u|v", ""},
        {",Sample,Symbol,tpm\n0,a,u,5\n1,a,v,0\n2,b,u,2\n3,b,v,12\n4,c,u,40\n5,c,v,7\n6,d,u,3\n"
         "7,d,v,3\n",
         "a|b|c|d", "u|v", ""},
        {"#FileFormat=GEMv0.2\ngeneID\tgeneName\tx\ty\tMIDCount\tExonCount\nu\tU\t1\t11\t5\t1\n"
         "u\tU\t11\t1\t2\t1\nu\tU\t2\t1\t40\t1\nu\tU\t2\t2\t3\t1\nv\tV\t11\t1\t12\t1\n"
         "v\tV\t2\t1\t7\t1\nv\tV\t2\t2\t3\t1\n",
         "1_11|11_1|2_1|2_2", "u|v", "x|y"},
        {"geneID\tx\ty\tMIDCount\tCellID\nu\t1\t1\t4\t7\nu\t1\t2\t1\t7\nu\t3\t1\t2\t8\n"
         "u\t4\t1\t40\t9\nu\t5\t1\t3\t3\nv\t3\t1\t12\t8\nv\t4\t1\t7\t9\nv\t5\t1\t3\t3\n",
         "7|8|9|3", "u|v", ""},
        {"cell,gene,count\na,71,5\nb,71,2\nb,8,12\nc,71,40\nc,8,7\nd,71,3\nd,8,3\n", "a|b|c|d",
         "71|8", ""},
        {"sample,gene,count\na,u,5\na,__no_feature,9\nb,u,2\nb,v,12\nc,u,40\nc,v,7\nd,u,3\nd,v,"
         "3\nTotal,,81\n",
         "a|b|c|d", "u|v", ""},
        {"gene,sample,count\nu,a,5\nu,b,2\nv,b,12\nu,c,40\nv,c,7\nu,d,3\nv,d,3\nTotal,,72\n",
         "a|b|c|d", "u|v", ""},
        {"cell,by,gene,count\na,Jo,u,5\nb,Jo,u,2\nb,Al,v,12\nc,,u,40\nc,Jo,v,7\nd,Jo,u,3\nd,Jo,v,"
         "3\n",
         "a|b|c|d", "u|v", ""},
        {"geneID x y MIDCount\nu 1 1 5\nu 1 2 2\nu 2 1 40\nu 2 2 3\nv 1 2 12\nv 2 1 7\nv 2 2 3\n"
         "Total 11 11 72\n",
         "1_1|1_2|2_1|2_2", "u|v", "x|y"},
    };
    for (size_t i = 0; i < 2 * LENGTH(forms); i++) {
        write_input(forms[i / 2].text);
        cv_input input = must_read(
            INPUT(.orientation = i % 2 ? CV_ORIENTATION_TRANSPOSED : CV_ORIENTATION_UNSTATED));
        assert_labels(&input.rows, &input.columns, &forms[i / 2]);
        assert_matrix(&input.matrix, 4, 2, counts);
        assert_names(&input.columns.symbols, i / 2 == 2 ? "U|V" : "");
        if (i / 2 == 2)
            assert_true(cv_annotation_number(cv_find_annotation(&input.rows, "y"), 0) == 11);
        cv_input_free(&input);
    }
}

static void a_long_table_may_be_sorted_by_numeric_ids(void **state) {
    (void)state;
    write_input("gene,cell,count\n71,a,5\n71,b,2\n71,c,40\n8,d,3\n");
    assert_reads_as(INPUT(), 4, 2, (double[]){5, 0, 2, 0, 40, 0, 0, 3});
}

static void text_beside_a_long_table_is_left_out(void **state) {
    (void)state;
    write_input("gene,cell,count,remarks\nu,a,3,ok\nv,a,1,ok\nw,a,2,ok\n");
    assert_reads_as(INPUT(), 1, 3, (double[]){3, 1, 2});
    write_input("cell,target,guide,umis\na,u,u-1,3\nb,u,u-2,1\nc,v,v-1,2\n");
    assert_reads_as(INPUT(), 3, 1, (double[]){3, 1, 2});
    write_input("guide,gene,sample,count\nu-1,u,a,3\nu-2,u,a,1\nv-1,v,a,2\n");
    assert_reads_as(INPUT(), 3, 1, (double[]){3, 1, 2});
    write_input("sample,cell,gene,count\ns,a,u,3\ns,b,u,1\nt,a,v,2\nt,b,v,2\n");
    assert_refused(INPUT(), "looks like a long table");
}

static void doubtful_long_tables_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"u a 5\nu b 2\nv a 1\nv b 12\n", "looks like a long table"},
        {"Var1,Var2,value\nu,a,5\nu,b,2\nv,a,1\nv,b,12\n", "--id-column 1 if each line is a row"},
        {"gene,cell,count\nu,a,5\nu,b,2\nu,a,1\nv,b,12\n", "repeat an earlier line's"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        write_input(cases[i][0]);
        assert_refused(INPUT(), cases[i][1]);
        assert_reads_as(INPUT(.id_column = 1), 4, 1, (double[]){5, 2, 1, 12});
    }
    write_input("gene,cell,value\nu,a,0.5\nu,b,2\nv,b,12\n");
    assert_refused(INPUT(), "lacks 1 of its pairs");
    write_input("u 17 5\nu 18 2\nv 17 1\nv 18 12\n");
    assert_refused(INPUT(), "looks like a long table");
    write_input("geneID,x,y,MIDCount\nu,1,1,5\nu,NA,2,2\n");
    assert_refused(INPUT(), "'NA' for x and '2' for y");
    write_input("i,j,x\n1,1,5\n2,1,2\n");
    assert_refused(INPUT(), "long table of rows, columns and values");
    assert_reads_as(INPUT(.id_column = CV_ID_COLUMN_NONE), 2, 3, (double[]){1, 1, 5, 2, 1, 2});
    write_input("Cell_Index\tGene\tReads\tMolecules\n7\tu\t50\t5\n7\tv\t9\t1\n4\tu\t20\t2\n"
                "4\tv\t99\t12\n");
    assert_refused(INPUT(), "looks like a long table");
    assert_reads_as(INPUT(.skipped_columns = {1, {{2, 3}}}), 2, 2, (double[]){5, 1, 2, 12});
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_and_places_are_no_data),
        cmocka_unit_test(ids_may_be_written_like_measurements),
        cmocka_unit_test(a_commented_header_may_stand_above_other_remarks),
        cmocka_unit_test(data_under_like_headings_stays_data),
        cmocka_unit_test(ids_may_stand_in_rows),
        cmocka_unit_test(genes_keep_their_symbols),
        cmocka_unit_test(tallies_are_left_out_anywhere),
        cmocka_unit_test(tallies_leave_a_sparse_table),
        cmocka_unit_test(a_small_last_row_is_no_total),
        cmocka_unit_test(joined_tables_are_one),
        cmocka_unit_test(bad_joins_are_refused),
        cmocka_unit_test(long_tables_become_matrices),
        cmocka_unit_test(a_long_table_may_be_sorted_by_numeric_ids),
        cmocka_unit_test(text_beside_a_long_table_is_left_out),
        cmocka_unit_test(doubtful_long_tables_are_refused),
    };
    return RUN_TESTS(tests);
}
