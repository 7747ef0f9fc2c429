\name{cudaverse_path}
\alias{cudaverse_path}
\title{Find the Program}
\description{
Returns the executable that the package runs. It is the first of these that is set: the option
\code{cudaverse.path}, the environment variable \code{CUDAVERSE_PATH}, and \code{cudaverse} on the
\code{PATH}. A setting that names no executable is an error; the next is not tried.
}
\usage{
cudaverse_path(must_work = TRUE)
}
\arguments{
\item{must_work}{If \code{FALSE}, a missing program is no error.}
}
\value{
The path, or \code{""} if there is no program and \code{must_work} is \code{FALSE}.
}
\examples{
cudaverse_path(must_work = FALSE)
}
