# The ways to get the functions, and the ways in which they find the program.
source("checks.R")
root <- normalizePath("../..")
r_path <- file.path(R.home("bin"), "R")

# Runs R code in a new process whose own packages are only those in `library`.
in_new_r <- function(code, library = at("no library"), env = character()) {
  script <- at("script.R")
  writeLines(deparse(code), script)
  output_of("Rscript", "--vanilla", script, env = c(paste0("R_LIBS=", shQuote(library)), env))
}
use_it <- quote(print(cuda_knn(predict(cuda_pca(USArrests), USArrests), 3)))
worked <- "cuda_knn computed on"

test("R CMD check has no error, warning or note", {
  # R CMD check builds commands of its own, so its folder has a plain name.
  previous <- setwd(tempdir())
  must_run(r_path, "CMD", "build", file.path(root, "r"))
  # It would also fetch CRAN's index, so it is given an empty repository on disk.
  dir.create("src/contrib", recursive = TRUE)
  file.create("src/contrib/PACKAGES")
  writeLines(deparse(bquote(options(repos = c(CRAN = .(paste0("file://", getwd())))))), "profile")
  lines <- must_run(r_path, "CMD", "check", "--no-manual", dir(pattern = "[.]tar[.]gz$"),
                    env = paste0("R_PROFILE_USER=", shQuote(normalizePath("profile"))))
  expect_equal(grep("https://", lines, value = TRUE), character())
  if (!"Status: OK" %in% lines) stop(paste(lines, collapse = "\n"))
  expect_text(readLines("cudaversecli.Rcheck/cudaversecli-Ex.Rout"), "cuda_graph computed on")
  setwd(previous)
})

test("it installs from a git URL", {
  # A repository of the files as they are now, whether or not they are committed.
  repository <- file.path(tempdir(), "repository")
  library <- file.path(tempdir(), "library")
  for (folder in c(repository, library)) dir.create(folder)
  file.copy(file.path(root, "r"), repository, recursive = TRUE)
  git <- function(...) must_run("git", "-C", repository, ...)
  git("init")
  git("add", "r")
  git("-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Add r")
  expect_text(in_new_r(bquote({
    remotes::install_git(.(paste0("file://", repository)), subdir = "r", dependencies = FALSE,
                         upgrade = "never", repos = character())
    library(cudaversecli, lib.loc = .(library))
    .(use_it)
  }), library), worked)
})

script <- file.path(root, "examples", "cudaverse.R")

test("examples/cudaverse.R needs no installed package, however it is sourced", {
  file.symlink(script, at("link.R"))
  ways <- list(
    bquote(source(.(script))), bquote(source(.(at("link.R")))), bquote(source("cudaverse.R")),
    bquote(source("../examples/cudaverse.R", chdir = TRUE)), bquote(source(.(script), TRUE)),
    bquote(sys.source(.(script), environment())), bquote(source(.(at("outer.R"))))
  )
  writeLines('source("cudaverse.R")', at("outer.R"))
  lines <- in_new_r(bquote({
    setwd(.(dirname(script)))
    # R's temporary folder may have no blank, but the package must quote the rest.
    stopifnot(grepl("'", tempdir()))
    for (way in .(as.call(c(quote(expression), ways)))) {
      local({
        eval(way)
        .(use_it)
      })
      rm(list = setdiff(ls(globalenv()), "way"), envir = globalenv())
    }
  }), env = paste0("TMPDIR=", shQuote(local({
    dir.create(folder <- file.path(tempdir(), "R's"))
    folder
  }))))
  if (sum(startsWith(lines, worked)) != length(ways)) stop(paste(lines, collapse = "\n"))
})

test("examples/cudaverse.R defines the functions of 0.1.0, and nothing private", {
  defined <- new.env()
  source(script, local = defined)
  released <- c(
    "sparse_normalize", "tensor_matmul", "sparse_matmul_dense", "predict.cuda_pca",
    "predict.cuda_kmeans",
    paste0("cuda_", c("pca", "knn", "kmeans", "knn_graph", "leiden", "louvain", "umap", "tsne",
                      "diffusion_map", "svd", "distance")),
    paste0("print.cuda_", c("pca", "kmeans", "knn", "svd", "graph", "communities", "embedding"))
  )
  expect_equal(setdiff(released, ls(defined)), character())
  expect_equal(setdiff(ls(defined), c(released, getNamespaceExports("cudaversecli"))),
               "print.cuda_dedup")
})

test("a copy of examples/cudaverse.R uses the installed package, or says what to do", {
  file.copy(script, at("copy.R"))
  code <- bquote({
    source(.(at("copy.R")))
    .(use_it)
  })
  expect_text(in_new_r(code, Sys.getenv("R_LIBS")), worked)
  if (!length(find.package("cudaversecli", c(.Library.site, .Library), quiet = TRUE))) {
    expect_text(in_new_r(code), "install the package with R CMD INSTALL r")
  }
})

test("the option comes before the variable, and that before the PATH", {
  library(cudaversecli)
  dir.create(at("bin"))
  file.symlink(program, at("bin", c("cudaverse", "other")))
  path <- Sys.getenv("PATH")
  Sys.setenv(PATH = paste0(at("bin"), ":", path))
  options(cudaverse.path = at("bin", "other"))
  expect_equal(cudaverse_path(), at("bin", "other"))
  options(cudaverse.path = at("absent"))
  expect_error(cuda_pca(USArrests), "which the option cudaverse.path names; put cudaverse on the")
  expect_equal(cudaverse_path(must_work = FALSE), "")
  options(cudaverse.path = NULL)
  expect_equal(cudaverse_path(), program)
  Sys.setenv(CUDAVERSE_PATH = at("bin"))
  expect_error(cudaverse_path(), "which the environment variable CUDAVERSE_PATH names")
  Sys.unsetenv("CUDAVERSE_PATH")
  expect_equal(cudaverse_path(), at("bin", "cudaverse"))
  Sys.setenv(PATH = at("nowhere"))
  expect_error(cudaverse_path(), "cannot find the program cudaverse; put cudaverse on the PATH")
  Sys.setenv(PATH = path)
})

test("the package has the program's major and minor version", {
  version <- package_version(sub("^cudaverse ", "", must_run(program, "--version")))
  expect_equal(version[1, 1:2], packageVersion("cudaversecli")[1, 1:2])
})
