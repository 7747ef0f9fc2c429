# Defines the functions of the R package cudaversecli for a script that sources this file, without
# that package being installed. It needs the packages rhdf5 and Matrix.
#
# The code comes from the folder r/ beside examples/, also through a symbolic link to this file.
# A copy of this file that lies elsewhere takes it from the installed package.
local({
  target <- parent.env(environment())

  # The innermost source() or sys.source() knows this file's path. With chdir = TRUE, it has set
  # `owd` and moved to the file's folder.
  path <- ""
  for (number in seq_len(sys.nframe())) {
    frame <- sys.frame(number)
    if (identical(sys.function(number), base::source)) {
      path <- frame$ofile
    } else if (identical(sys.function(number), base::sys.source)) {
      path <- frame$file
    } else {
      next
    }
    if (!is.character(path)) path <- ""
    if (!is.null(frame$owd)) path <- basename(path)
  }
  root <- dirname(dirname(normalizePath(path, mustWork = FALSE)))

  if (file.exists(file.path(root, "r", "R", "program.R"))) {
    code <- new.env(parent = .BaseNamespaceEnv)
    for (file in list.files(file.path(root, "r", "R"), "[.]R$", full.names = TRUE)) {
      sys.source(file, code)
    }
    declared <- parseNamespaceFile("r", root)
  } else if (requireNamespace("cudaversecli", quietly = TRUE)) {
    code <- asNamespace("cudaversecli")
    declared <- parseNamespaceFile("cudaversecli", dirname(find.package("cudaversecli")))
  } else {
    stop("cudaverse.R needs the folder r/ of its repository; source it there or through a ",
         "symbolic link, or install the package with R CMD INSTALL r", call. = FALSE)
  }

  methods <- paste(declared$S3methods[, 1], declared$S3methods[, 2], sep = ".")
  defined_as <- ifelse(is.na(declared$S3methods[, 3]), methods, declared$S3methods[, 3])
  functions <- mget(c(declared$exports, defined_as), code)
  list2env(stats::setNames(functions, c(declared$exports, methods)), target)
  invisible()
}, new.env(parent = environment()))
