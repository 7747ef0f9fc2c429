\name{cuda_umap}
\alias{cuda_umap}
\alias{cuda_tsne}
\alias{cuda_diffusion_map}
\title{Layouts and Diffusion Maps}
\description{
Run the stages \code{umap}, \code{tsne} and \code{diffmap}.
}
\usage{
cuda_umap(x, n_components = 2, n_neighbors = 15, min_dist = 0.1, metric = "euclidean",
          n_epochs = NULL, seed = 0, device = "auto")
cuda_tsne(x, n_components = 2, perplexity = 30, theta = 0.5, seed = 0, device = "auto")
cuda_diffusion_map(x, n_components = 2, sigma = NULL, diffusion_time = 1,
                   metric = "euclidean", kernel = "full", device = "auto")
}
\arguments{
\item{x}{A matrix with the observations in rows, or a result of \code{\link{cuda_pca}}.}
\item{n_components}{How many dimensions.}
\item{n_neighbors, min_dist, n_epochs}{\code{--neighbors}, \code{--min-dist} and \code{--epochs}
  of \code{umap}; see \code{man cudaverse}. \code{NULL} leaves the choice to the program.}
\item{perplexity, theta}{The options of \code{tsne} with these names.}
\item{sigma, diffusion_time, kernel}{\code{--sigma}, \code{--time} and \code{--kernel} of
  \code{diffmap}.}
\item{metric}{\code{"euclidean"} or \code{"cosine"}.}
\item{seed}{The seed of the program's random numbers. \code{set.seed()} has no effect on them.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
A list of class \code{cuda_embedding}:
\item{coordinates}{A matrix of rows by \code{n_components}.}
\item{method, parameters}{The stage and its options.}
\item{kl_divergence}{For t-SNE, that of the final layout.}
\item{eigenvalues, sigma}{For a diffusion map, those of its components and the width of its
  kernel.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  pca <- cuda_pca(USArrests, 3, scale. = TRUE)
  plot(cuda_umap(pca)$coordinates)
  cuda_diffusion_map(pca)$eigenvalues
}
}
