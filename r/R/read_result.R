# Any result, as the list that read_anndata() gives. The program turns a result file into AnnData,
# so it checks the checksums, finds the matrices and gives each stage's results their usual keys.

read_result <- function(path, matrices, inputs_from) {
  if (length(matrices)) matrices <- unique(match.arg(matrices, c("counts", "expression"), TRUE))
  path <- path_words(path, "path")
  if (length(path) != 1 || !file.exists(path)) {
    stop("`path` must name one file that exists, but is ", toString(path), call. = FALSE)
  }
  form <- if (!dir.exists(path) && rhdf5::H5Fis_hdf5(path)) with_hdf5(path, result_form)
  if (is.null(form)) stop(path, " is not an .h5 or .h5ad that cudaverse wrote", call. = FALSE)
  if (form == "anndata") return(with_hdf5(path, function(file) read_anndata(file, matrices)))
  result <- read_result_file(path, matrices, inputs_from)
  result$provenance <- read_array(path, "provenance")
  result
}

result_form <- function(file) {
  if (identical(read_attribute(file, "/", "format"), "cudaverse-result")) return("result")
  if ("provenance" %in% list_members(file, "uns/cudaverse")) "anndata"
}

# Each matrix takes a run of its own, so that one that cannot be had does not cost the other.
read_result_file <- function(path, matrices, inputs_from) {
  index_base <- with_hdf5(path, function(file) read_attribute(file, "/", "index_base"))
  options <- c(option_word("index-base", index_base),
               option_word("inputs-from", if (length(inputs_from)) path.expand(inputs_from)))
  result <- NULL
  faults <- character()
  for (key in intersect(c("expression", "counts"), matrices)) {
    if ("counts" %in% names(result$assays)) break
    words <- c("convert", path, "--use", key, "--matrices", key, options)
    tryCatch({
      if (is.null(result)) {
        result <- through_anndata(words, read_anndata, key)
      } else {
        result$assays <- c(read_counts_for(result, words), result$assays)
      }
    }, cudaverse_error = function(error) faults[key] <<- conditionMessage(error))
  }
  if (is.null(result)) {
    result <- through_anndata(c("convert", path, "--matrices", "none", options), read_anndata, NULL)
  }
  for (key in names(faults)) warning("left out the ", key, ": ", faults[[key]], call. = FALSE)
  result
}

# The counts to go beside a result's expression, in a list. There are none if the columns are no
# longer the genes, as after distance, or if the input was already normalised.
read_counts_for <- function(result, words) {
  counts <- through_anndata(words, function(file, matrices) {
    genes <- rownames(read_frame(file, "var"))
    if (identical(genes, rownames(result$var))) read_assays(file, matrices)
  }, "counts")
  if (!identical(unname(counts), unname(result$assays))) counts
}

# Has the command `words` write a temporary .h5ad, and returns what `read` makes of that.
through_anndata <- function(words, read, matrices) {
  with_folder(function(folder) {
    output <- file.path(folder, "result.h5ad")
    withCallingHandlers(
      call_program(c(words, "--device", "cpu", "--quiet", "-o", output), folder),
      # The stage only copies, whatever it expects of the values, and a matrix that was asked for
      # and cannot be had is an error.
      warning = function(w) {
        if (grepl("^(convert: |the output lacks the )", conditionMessage(w))) {
          invokeRestart("muffleWarning")
        }
      }
    )
    with_hdf5(output, function(file) read(file, matrices))
  })
}

# The keys of obsm without scanpy's "X_", passed through `restyle`. Where two would be the same,
# the one that had no "X_" came from the input, and is called so.
reduction_names <- function(keys, restyle) {
  made <- startsWith(keys, "X_")
  names <- keys
  names[made] <- restyle(substring(keys[made], 3))
  taken <- !made & tolower(names) %in% tolower(names[made])
  names[taken] <- paste0(names[taken], "_input")
  make.unique(names, sep = "_")
}

need_package <- function(name) {
  if (!requireNamespace(name, quietly = TRUE)) {
    stop("this needs the R package ", name, "; install it", call. = FALSE)
  }
}
