\name{cudaverse_run}
\alias{cudaverse_run}
\title{Run a Chain of Stages}
\description{
Runs any chain of stages, or the recipe \code{study}, in one process of the program.
}
\usage{
cudaverse_run(x, chain, output = tempfile("cudaverse", fileext = ".h5ad"), ...,
              assay = NULL, log_base = NULL, quiet = FALSE)
}
\arguments{
\item{x}{The path of any input that the program reads, or several paths for \code{merge} and
  \code{study}; a matrix with the observations in rows; a SingleCellExperiment or
  SummarizedExperiment, with the cells in columns; or \code{NULL} if the chain names its input
  with \code{--samples}.}
\item{chain}{The stages, as one text or as a named list. See below.}
\item{output}{The paths to write, whose endings pick the forms, as after \code{-o}: \code{.h5ad},
  \code{.h5}, \code{.html} and others.}
\item{\dots}{Options for the whole run or for the last stage, written as in a list: \code{device =
  "cuda"}, \code{seed = 1}, or \code{transpose = TRUE} for a matrix of genes by cells.}
\item{assay}{The name of the experiment's assay to work on. The default is \code{"counts"}, or
  else the first.}
\item{log_base}{Says that the matrix or assay holds logarithms to this base, which \code{hvg} and the
  fold changes of \code{markers} undo. Give 2 for the \code{logcounts} of scater and scran. Without
  it, logarithms are taken as natural, as Seurat's and the program's are.}
\item{quiet}{If \code{TRUE}, the program's progress is not shown. Warnings and errors always are.}
}
\section{Writing a chain}{
As text, a chain is what follows \code{cudaverse} on a command line, without the input and the
outputs: \code{"subset --where 'kind == T cell' then pca"}. Quotes group words, and no shell
expands anything.

As a list, each stage has a list of its options: \code{list(normalize = list(scale_factor = 1e4,
log1p = TRUE), knn = list(k = 20))}. \code{_} in a name stands for \code{-}, \code{TRUE} gives a
switch, and a vector repeats the option, as \code{where} and \code{skip} allow. An option that takes
a list with commas takes it as one text: \code{by = "sample,leiden"}. Each value reaches the program as it is, so use a list
for values that come from data, such as names with quotes or a leading dash.
}
\section{Data in R}{
A matrix or an experiment is written to \code{tempdir()} as AnnData, and removed when the run
ends. An \code{.h5} output then gets the counts and the expression too, unless \code{--matrices}
is given. \code{cudaverse verify} cannot recompute such a result, since its input is gone.

The columns of \code{colData} and \code{rowData} become annotations, for options such as
\code{--by} and \code{--where}. Factors, numbers, logicals and text keep their types and missing
values, and dates become text. An \code{Rle} or a matrix of one
column counts as its vector. Other columns are left out with a warning, and \code{/} in a
column's name becomes \code{_}. The other assays and the reduced dimensions go along under their
names, for \code{--use}; an \code{.h5ad} output keeps them. Alternative experiments, pairs, ranges
and \code{metadata} do not go along.
}
\value{
\code{output}, invisibly.
}
\seealso{
\code{\link{cudaverse_read_sce}}, \code{\link{cudaverse_read_seurat}}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  counts <- matrix(rpois(60 * 40, 2), 60, dimnames = list(paste0("cell", 1:60), paste0("g", 1:40)))
  table <- cudaverse_run(counts, "normalize --log1p then pca --components 3",
                         tempfile(fileext = ".csv"))
  head(read.csv(table, row.names = 1))

  chain <- list(normalize = list(log1p = TRUE), pca = list(components = 5), knn = list(k = 8))
  cudaverse_run(counts, chain, tempfile(fileext = ".h5"), device = "cpu", quiet = TRUE)
}
}
