/* The places of markers' options in its table, and of its methods among the choices. */
#pragma once

enum {
    CV_MARKERS_BY,
    CV_MARKERS_METHOD,
    CV_MARKERS_VERSUS,
    CV_MARKERS_TOP,
    CV_MARKERS_NO_TIE_CORRECTION,
    CV_MARKERS_GENES,
};

enum {
    CV_WILCOXON,
    CV_T_TEST,
};
