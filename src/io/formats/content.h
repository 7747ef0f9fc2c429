/* What of a dataset an output holds, from which the engine knows what to keep for it. */
#pragma once

typedef enum {
    CV_ONE_TABLE,     /* the last stage's main table, or the one that --table names */
    CV_ALL_TABLES,    /* a folder with a file for each */
    CV_WHOLE_DATASET, /* with its layers and annotations, written at the end */
    CV_RESULT_FILE,   /* written while the chain runs, through formats/result/result.h */
} cv_output_content;
