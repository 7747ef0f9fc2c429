# Vectors and matrices in HDF5. rhdf5 stores a dense matrix as its transpose.

write_dataset <- function(values, file, name) {
  if (is.character(values)) {
    return(rhdf5::h5write(as_utf8(as_bytes(values)), file, name, variableLengthString = TRUE,
                          encoding = "UTF-8", level = 0))
  }
  shape <- if (is.matrix(values)) dim(values) else length(values)
  rhdf5::h5createDataset(file, name, shape, storage.mode = storage.mode(values),
                         chunk = NULL, level = 0, filter = "NONE", shuffle = FALSE)
  if (length(values)) rhdf5::h5write(values, file, name)
}

# Makes a group with the attributes in the list `attributes` and the datasets in `members`.
write_group <- function(file, name, attributes = list(), members = list()) {
  group <- rhdf5::H5Gcreate(file, name)
  on.exit(rhdf5::H5Gclose(group))
  for (key in names(attributes)) {
    rhdf5::h5writeAttribute(attributes[[key]], group, key, encoding = "UTF-8",
                            variableLengthString = TRUE)
  }
  for (key in names(members)) write_dataset(members[[key]], group, key)
}

write_sparse <- function(x, file, name, encoding, shape) {
  write_group(file, name, list(`encoding-type` = encoding, shape = shape),
              list(data = x@x, indices = x@i, indptr = x@p))
}

as_utf8 <- function(text) {
  if (length(text)) Encoding(text) <- "UTF-8"
  text
}

# Calls `use` with the file, open for reading.
with_hdf5 <- function(path, use) {
  file <- rhdf5::H5Fopen(path, "H5F_ACC_RDONLY")
  on.exit(rhdf5::H5Fclose(file))
  use(file)
}

has_member <- function(file, name) rhdf5::H5Lexists(file, name)

# The names in a group, or none if there is no such group.
list_members <- function(file, name) {
  if (!has_member(file, name)) return(character())
  group <- rhdf5::H5Oopen(file, name)
  on.exit(rhdf5::H5Oclose(group))
  if (rhdf5::H5Iget_type(group) != "H5I_GROUP") return(character())
  as_utf8(rhdf5::h5ls(group, recursive = FALSE, datasetinfo = FALSE)$name)
}

read_attribute <- function(file, name, key) {
  object <- rhdf5::H5Oopen(file, name)
  on.exit(rhdf5::H5Oclose(object))
  if (!rhdf5::H5Aexists(object, key)) return(NULL)
  attribute <- rhdf5::H5Aopen(object, key)
  on.exit(rhdf5::H5Aclose(attribute), add = TRUE, after = FALSE)
  value <- as.vector(rhdf5::H5Aread(attribute))
  if (is.character(value)) as_utf8(value) else value
}

# A dataset's values. Booleans are stored as an enumeration, which rhdf5 reads as a factor.
read_dataset <- function(file, name) {
  values <- rhdf5::h5read(file, name, bit64conversion = "double")
  shape <- if (length(dim(values)) > 1) dim(values)
  if (is.factor(values)) values <- as.logical(values)
  if (is.raw(values)) values <- as.integer(values)
  if (is.character(values)) values <- as_utf8(values)
  dim(values) <- shape
  values
}

# The transpose of a stored matrix, which is how R holds those bytes: a dgCMatrix if it is sparse.
read_transposed <- function(file, name) {
  if (!length(list_members(file, name))) return(read_dataset(file, name))
  part <- function(member) read_dataset(file, paste0(name, "/", member))
  offsets <- part("indptr")
  if (max(offsets) > .Machine$integer.max) {
    stop(name, " has more nonzeros than a dgCMatrix can hold; select fewer cells, or read ",
         "with matrices = NULL", call. = FALSE)
  }
  by_rows <- !identical(read_attribute(file, name, "encoding-type"), "csc_matrix")
  shape <- as.integer(read_attribute(file, name, "shape"))
  x <- Matrix::sparseMatrix(integer(), integer(), x = double(),
                            dims = if (by_rows) rev(shape) else shape)
  x@p <- as.integer(offsets)
  x@i <- as.integer(part("indices"))
  x@x <- as.double(part("data"))
  # Sorting is slow, and only a search's entries come in another order, that of their distances.
  if (!isTRUE(methods::validObject(x, test = TRUE))) {
    x <- Matrix::sparseMatrix(i = x@i, p = x@p, x = x@x, dims = dim(x), index1 = FALSE)
  }
  if (by_rows) x else Matrix::t(x)
}

# A vector or a matrix of the result file at `path`.
read_array <- function(path, name, dimnames = NULL) {
  value <- with_hdf5(path, function(file) read_transposed(file, name))
  if (is.null(dim(value))) return(stats::setNames(value, dimnames[[1]]))
  value <- Matrix::t(value)
  if (length(unlist(dimnames))) dimnames(value) <- dimnames
  value
}
