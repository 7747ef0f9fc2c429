# Simulates one sample of blood cells for the tutorial. Prints Cell Ranger's matrix.mtx, and writes
# barcodes.tsv and features.tsv into `folder`. Appends what each cell really is to the file `truth`.
#
# The marker genes have real symbols, but every level is made up. `donor` (1, 2, ...) chooses a batch
# effect, and `stimulated` (0 or 1) raises the interferon genes.

# Park and Miller's generator with their first multiplier: every awk draws the same numbers.
function uniform() {
    return (state = state * 16807 % 2147483647) / 2147483647
}

# The number of arrivals, at exponential intervals, before the time `mean`.
function poisson(mean,    count) {
    for (count = 0; (mean += log(uniform())) > 0; count++)
        continue
    return count
}

# `type` is the number of the cell type that the genes mark, or a word for their role.
function add_genes(symbols, mean, type,    count, list, i) {
    count = split(symbols, list, " ")
    for (i = 1; i <= count; i++) {
        symbol[++genes] = list[i]
        level[genes] = mean
        marks[genes] = type
    }
}

function add_type(name, share, markers) {
    type_name[++types] = name
    up_to[types] = up_to[types - 1] + share
    add_genes(markers, 0.08, types)
}

function draw_type(    chance, type) {
    chance = uniform()
    for (type = 1; type < types && chance > up_to[type]; type++)
        continue
    return type
}

function mean_count(gene, type) {
    if (marks[gene] == subtype && type_name[type] == "T cell")
        return level[gene] * 40
    if (marks[gene] == type)
        return level[gene] * (symbol[gene] ~ /^SIM/ ? 5 : 80)
    if (marks[gene] == "response" && stimulated)
        return level[gene] * 8
    if (marks[gene] == "monocyte response" && stimulated && type_name[type] == "Monocyte")
        return level[gene] * 8
    return level[gene]
}

function barcode(    text) {
    while (length(text) < 16)
        text = text substr("ACGT", 1 + int(4 * uniform()), 1)
    return text "-1"
}

BEGIN {
    state = 1
    add_type("T cell", 0.40, "CD3D CD3E IL7R")
    add_type("Monocyte", 0.26, "CD14 LYZ S100A8")
    add_type("B cell", 0.17, "MS4A1 CD79A CD79B")
    add_type("NK cell", 0.11, "GNLY NKG7 KLRD1")
    add_type("Dendritic cell", 0.06, "FCER1A CD1C CLEC10A")
    add_genes("CD4 CCR7 SELL MAL LEF1", 0.08, "CD4")
    add_genes("CD8A CD8B GZMK CCL5 GZMA", 0.08, "CD8")
    add_genes("ISG15 IFI6 IFIT1 MX1", 0.4, "response")
    add_genes("CXCL10", 0.4, "monocyte response")
    add_genes("MT-CO1 MT-CO2 MT-ND1 MT-CYB", 6, "mitochondrial")
    # One in 25 of the other genes is a weaker marker of each type.
    while (genes < 2500)
        add_genes(sprintf("SIM%04d", genes + 1), 0.05 + 0.5 * uniform(), genes % 25)

    state += 1000003 * donor
    for (gene = 1; gene <= genes; gene++) {
        level[gene] *= symbol[gene] ~ /^SIM/ && uniform() < 0.15 ? 1.5 : 1
        printf "SIMG%05d\t%s\tGene Expression\n", gene, symbol[gene] >(folder "/features.tsv")
    }

    state += 7919 * stimulated
    for (cell = 1; cell <= cells; cell++) {
        name = barcode()
        type = draw_type()
        subtype = uniform() < 0.6 ? "CD4" : "CD8" # only T cells show it
        chance = uniform()
        is_damaged = chance < 0.03
        partner = chance > 0.96 ? draw_type() : 0
        depth = 0.6 + 0.8 * uniform()
        for (gene = 1; gene <= genes; gene++) {
            mean = mean_count(gene, type) + (partner ? mean_count(gene, partner) : 0)
            # A damaged cell has lost most of its RNA, but not its mitochondria.
            count = poisson(depth * mean * (is_damaged && marks[gene] != "mitochondrial" ? 0.15 : 1))
            if (count > 0)
                entry[++entries] = gene " " cell " " count
        }
        print name >(folder "/barcodes.tsv")
        print sample "_" name "\t" (is_damaged ? "damaged" : partner ? "doublet" : type_name[type]) >>truth
    }

    print "%%MatrixMarket matrix coordinate integer general"
    print genes, cells, entries
    for (i = 1; i <= entries; i++)
        print entry[i]
}
