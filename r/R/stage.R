# One stage on one matrix. The matrices travel as HDF5 files, and their names stay in R.

# A result list, with where it ran and the JSON record of the run.
stage_result <- function(result, class, ...) {
  provenance <- read_array(result, "provenance")
  device <- regmatches(provenance, regexec('"compute_device": *"([a-z]+)"', provenance))[[1]][2]
  structure(list(..., device = device, provenance = provenance), class = class)
}

# What a later stage builds on keeps its result file as bytes, which last in saveRDS().
keep_result_file <- function(model, result) {
  structure(model, result_file = readBin(result, "raw", file.size(result)))
}

kept_result_file <- function(object, class, what, maker) {
  if (!inherits(object, class) || !is.raw(attr(object, "result_file"))) {
    stop("`", what, "` must be a result of ", maker, "()", call. = FALSE)
  }
  attr(object, "result_file")
}

# Saves a matrix, or the bytes of a result file, and returns the words that name the file and say
# how it lies. `prefix` is "--" for the input, or such as "--with-" for a second matrix.
write_operand <- function(x, path, prefix) {
  if (is.raw(x)) {
    writeBin(x, path)
    return(path)
  }
  file <- rhdf5::H5Fcreate(path)
  on.exit(rhdf5::H5Fclose(file))
  if (isS4(x)) {
    write_sparse(x, file, "x", "csc_matrix", dim(x))
    return(path)
  }
  write_dataset(x, file, "x")
  c(path, paste0(prefix, "transpose"))
}

# The options as words. A matrix or a raw vector is saved in `folder`, and named after its flag.
stage_words <- function(options, folder) {
  unlist(Map(function(name, value) {
    if (!is.raw(value) && length(dim(value)) != 2) return(option_word(name, value))
    flag <- flag_of(name)
    c(flag, write_operand(value, file.path(folder, paste0(name, ".h5")),
                          sub("(-file)?$", "-", flag)))
  }, names(options), options), use.names = FALSE)
}

# Runs one stage on `x`, a matrix or the bytes of a result file, and returns what `collect` makes of
# the path of the new result file.
run_stage <- function(stage, x, options, collect) {
  with_folder(function(folder) {
    result <- file.path(folder, "result.h5")
    call_program(c(stage, write_operand(x, file.path(folder, "x.h5"), "--"),
                   stage_words(options, folder), "--quiet", "-o", result), folder)
    collect(result)
  })
}
