# HDF5 files as R's packages write them.
source("checks.R")
path <- file.path(scratch, "from R.h5")
m <- matrix(1:6, 2, dimnames = list(c("a", "b"), c("x", "y", "z")))
with_na <- replace(m, 6, NA)

# The lines that the program prints, on either stream.
cudaverse <- function(command, ...) {
  suppressWarnings(system2(program, shQuote(c(command, path, ...)), stdout = TRUE, stderr = TRUE))
}

converted <- function(...) {
  output <- file.path(scratch, "matrix.tsv")
  lines <- cudaverse("convert", ..., "--device", "cpu", "-o", output)
  if (!is.null(attr(lines, "status"))) stop(toString(lines))
  as.matrix(read.delim(output, check.names = FALSE))
}

numbers <- function(x) unname(x[, colnames(x) != "", drop = FALSE])

test("rhdf5 needs an orientation, and its NA is refused in every type", {
  rhdf5::h5write(m, path, "clean")
  expect_text(cudaverse("info"), "was written by R's rhdf5")
  expect_equal(numbers(converted("--transpose")), unname(m))
  expect_equal(numbers(converted("--no-transpose")), t(unname(m)))
  rhdf5::h5write(with_na + 0.5, path, "double")
  rhdf5::h5write(with_na > 2, path, "logical")
  widths <- paste0("H5T_NATIVE_INT", c(8, 16, 32, 64))
  for (type in widths) {
    rhdf5::h5createDataset(path, type, dim(m), H5type = type)
    rhdf5::h5write(with_na, path, type)
  }
  for (name in c("double", "logical", widths)) {
    expect_text(cudaverse("info", "--dataset", name, "--transpose"), "R's NA at row 3, column 2")
  }
  unlink(path)
})

test("hdf5r", {
  file <- hdf5r::H5File$new(path, "w")
  file[["clean"]] <- m
  file[["flags"]] <- m > 2
  file[["integer"]] <- with_na
  file[["double"]] <- with_na + 0.5
  file[["logical"]] <- with_na > 2
  file$close_all()
  expect_equal(numbers(converted("--dataset", "clean", "--transpose")), unname(m))
  expect_text(cudaverse("info", "--dataset", "flags"), "R stores matrices transposed")
  for (name in c("integer", "double", "logical")) {
    expect_text(cudaverse("info", "--dataset", name), "R's NA at row 3, column 2")
  }
  unlink(path)
})

test("HDF5Array keeps names, densely and in the 10x layout", {
  HDF5Array::writeHDF5Array(m, path, "dense", with.dimnames = TRUE)
  expect_equal(cudaverse("convert", "--transpose", "--quiet", "-o", "-"),
               c("\tx\ty\tz", "a\t1\t3\t5", "b\t2\t4\t6"))
  unlink(path)
  HDF5Array::writeHDF5Array(m[, 1:2], path, "square", with.dimnames = TRUE)
  expect_equal(cudaverse("convert", "--no-transpose", "--quiet", "-o", "-"),
               c("\ta\tb", "x\t1\t2", "y\t3\t4"))
  unlink(path)
  # HDF5Array 1.26 writes the file, and then fails to open it again.
  try(suppressWarnings(HDF5Array::writeTENxMatrix(m, path, "counts")), silent = TRUE)
  rhdf5::h5closeAll()
  expect_equal(cudaverse("convert", "--quiet", "-o", "-"),
               c("\ta\tb", "x\t1\t2", "y\t3\t4", "z\t5\t6"))
})
