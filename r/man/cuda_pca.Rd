\name{cuda_pca}
\alias{cuda_pca}
\alias{predict.cuda_pca}
\title{Principal Components}
\description{
Runs the stage \code{pca}, which keeps sparse input sparse. \code{predict} gives the scores of new
rows.
}
\usage{
cuda_pca(x, n_components = 2, center = TRUE, scale. = FALSE, device = "auto")

\method{predict}{cuda_pca}(object, newdata, device = object$device, ...)
}
\arguments{
\item{x}{A matrix, a data frame of numbers, or any sparse matrix of the Matrix package, with the
  observations in rows.}
\item{n_components}{How many components.}
\item{center, scale.}{Whether the columns are centred, and scaled to unit variance.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}. \code{predict} runs on the model's
  device unless told otherwise.}
\item{object}{A result of \code{cuda_pca}.}
\item{newdata}{New rows. If the model's columns have names, these must have the same, in any
  order. Without \code{newdata}, the model's own rows are returned.}
\item{\dots}{Not used.}
}
\value{
A list of class \code{cuda_pca}:
\item{sdev, rotation, x, center, scale}{As from \code{prcomp}, for the components that were asked
  for.}
\item{variance_ratio}{Each component's share of the variance.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  pca <- cuda_pca(USArrests[1:40, ], 2, scale. = TRUE)
  predict(pca, USArrests[41:50, ])
}
}
