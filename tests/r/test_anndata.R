# An .h5ad output as R reads it, with elements that came from the input.
source("checks.R")
input <- file.path(scratch, "in.h5ad")
output <- file.path(scratch, "out.h5ad")

# R's matrices are the transposes of the stored ones, so these are genes by cells.
set.seed(1)
counts <- matrix(rpois(12 * 30, 2) + 0, 12, dimnames = list(paste0("g", 1:12), paste0("c", 1:30)))
spliced <- Matrix::Matrix(counts %/% 2, sparse = TRUE)
scores <- matrix(rnorm(2 * 30), 2)
kinds <- factor(rep(c("B", "NK", "T"), each = 10))

file <- hdf5r::H5File$new(input, "w")
group <- function(path, ...) {
  made <- file$create_group(path)
  attributes <- list(...)
  for (name in names(attributes)) hdf5r::h5attr(made, name) <- attributes[[name]]
}
group("obs", `_index` = "barcode", `column-order` = "kind")
group("obs/kind", `encoding-type` = "categorical")
for (path in c("var", "layers", "obsm", "uns")) group(path)
group("layers/spliced", `encoding-type` = "csr_matrix", shape = rev(dim(counts)))
elements <- list(
  X = unname(counts), `obs/barcode` = colnames(counts), `var/_index` = rownames(counts),
  `obs/kind/codes` = as.integer(kinds) - 1L, `obs/kind/categories` = levels(kinds),
  `layers/spliced/data` = spliced@x, `layers/spliced/indices` = spliced@i,
  `layers/spliced/indptr` = spliced@p, `obsm/X_pca` = scores,
  `uns/kind_colors` = c("red", "green", "blue")
)
for (path in names(elements)) file[[path]] <- elements[[path]]
file$close_all()

test("rhdf5 and HDF5Array read what an .h5ad carries", {
  cells <- c(30:25, 1:4)
  genes <- c(9, 2, 3, 7)
  listed <- function(places) paste(places, collapse = ",")
  lines <- system2(program, shQuote(c(
    "subset", input, "--rows", listed(cells), "--columns", listed(genes), "then", "pca",
    "--device", "cpu", "-o", output
  )), stdout = TRUE, stderr = TRUE)
  expect_text(lines, "obsm/X_pca as X_pca_input")
  read <- function(path) c(rhdf5::h5read(output, path))

  expect_equal(rhdf5::h5readAttributes(output, "obs")[["_index"]], "barcode")
  expect_equal(read("obs/barcode"), colnames(counts)[cells])
  expect_equal(read("obs/kind/categories")[read("obs/kind/codes") + 1], as.character(kinds[cells]))
  expect_equal(read("uns/kind_colors"), c("red", "blue"))
  expect_equal(rhdf5::h5read(output, "obsm/X_pca_input"), scores[, cells])
  expect_equal(abs(rhdf5::h5read(output, "obsm/X_pca")),
               abs(unname(t(prcomp(t(counts[genes, cells]))$x[, 1:2]))))
  expect_equal(as.matrix(HDF5Array::H5ADMatrix(output)), counts[genes, cells])

  # The constructor checks that each cell's entries are in order.
  layer <- methods::new("dgCMatrix", x = read("layers/spliced/data"),
                        i = read("layers/spliced/indices"), p = read("layers/spliced/indptr"),
                        Dim = c(length(genes), length(cells)))
  expect_equal(as.matrix(layer), unname(as.matrix(spliced[genes, cells])))
})

test("rhdf5 reads compressed matrices that share their indices", {
  sparse <- file.path(scratch, "counts.mtx")
  Matrix::writeMM(Matrix::Matrix(t(unname(counts)), sparse = TRUE), sparse)
  status <- system2(program, shQuote(c(
    "normalize", sparse, "--log1p", "--compress", "--quiet", "--device", "cpu", "-o", output
  )))
  expect_equal(status, 0L)
  stored <- function(group) {
    read <- function(part) c(rhdf5::h5read(output, file.path(group, part)))
    as.matrix(methods::new("dgCMatrix", x = read("data"), i = read("indices"), p = read("indptr"),
                           Dim = dim(counts)))
  }
  expect_equal(stored("layers/counts"), unname(counts))
  expect_equal(stored("X"), unname(log1p(sweep(counts, 2, colSums(counts), "/"))))
  expect_equal(sort(names(rhdf5::h5read(output, "layers/counts"))), c("data", "indices", "indptr"))
})
