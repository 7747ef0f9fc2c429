# Data in R as an .h5ad input for the program.

# `parts` has the matrix `x` of genes by cells, and may have the names `cells` and `genes`, the
# lists of columns `obs` and `var`, and the lists of matrices `layers` and `obsm`, cells in columns.
# `is_log` or a `log_base` says that `x` holds logarithms.
write_anndata <- function(parts, path) {
  file <- rhdf5::H5Fcreate(path)
  on.exit(rhdf5::H5Fclose(file))
  write_transposed(parts$x, file, "X")
  write_frame(parts$obs, parts$cells, ncol(parts$x), file, "obs")
  write_frame(parts$var, parts$genes, nrow(parts$x), file, "var")
  for (mapping in c("layers", "obsm")) {
    write_group(file, mapping)
    matrices <- storable(lapply(parts[[mapping]], as_double_matrix), Negate(is.null), "numbers")
    for (name in names(matrices)) {
      write_transposed(matrices[[name]], file, paste0(mapping, "/", name))
    }
  }
  write_group(file, "uns")
  if (isTRUE(parts$is_log) || !is.null(parts$log_base)) {
    write_group(file, "uns/log1p", list(`encoding-type` = "dict"), c(base = parts$log_base))
  }
}

write_transposed <- function(x, file, name) {
  if (!isS4(x)) return(write_dataset(x, file, name))
  write_sparse(x, file, name, "csr_matrix", rev(dim(x)))
}

# The items that pass `fits`, under names that HDF5 allows. A warning names each change.
storable <- function(items, fits, kind) {
  passed <- vapply(items, fits, NA)
  if (!all(passed)) {
    warning("left out, for not being plain ", kind, ": ", toString(names(items)[!passed]),
            call. = FALSE)
  }
  items <- items[passed]
  given <- as_bytes(names(items))
  allowed <- as_bytes(gsub("/|^[.]?$", "_", given, useBytes = TRUE))
  allowed <- make.unique(c("_index", allowed), sep = "_")[-1]
  if (any(allowed != given)) {
    warning("renamed, since AnnData cannot hold their names: ",
            toString(paste(given, "as", allowed)[allowed != given]), call. = FALSE)
  }
  stats::setNames(items, allowed)
}

write_frame <- function(columns, index, count, file, name) {
  columns <- storable(as.list(columns), function(x) is.atomic(x) && length(dim(x)) < 2, "vectors")
  attributes <- list(`encoding-type` = "dataframe", `_index` = "_index")
  if (length(columns)) attributes$`column-order` <- as_utf8(names(columns))
  index <- as.character(if (is.null(index)) seq_len(count) else index)
  write_group(file, name, attributes, list(`_index` = replace(index, is.na(index), "NA")))
  for (key in names(columns)) write_column(columns[[key]], file, paste0(name, "/", key))
}

write_column <- function(values, file, name) {
  if (is.factor(values)) {
    values <- factor(values, levels(values))  # NA as a level becomes a missing value
    codes <- replace(as.integer(values) - 1L, is.na(values), -1L)
    attributes <- list(`encoding-type` = "categorical", ordered = as.integer(is.ordered(values)))
    return(write_group(file, name, attributes, list(codes = codes, categories = levels(values))))
  }
  # Dates and the like travel as the text that R shows for them.
  if (!is.numeric(values) && !is.logical(values)) values <- as.character(values)
  if (is.double(values)) return(write_dataset(as.double(values), file, name))
  missing <- is.na(values)
  encoding <- c(logical = "nullable-boolean", integer = "nullable-integer",
                character = "nullable-string-array")[[typeof(values)]]
  values <- replace(as.vector(values), missing, vector(typeof(values), 1))
  write_group(file, name, list(`encoding-type` = encoding),
              list(values = values, mask = as.vector(missing)))
}
