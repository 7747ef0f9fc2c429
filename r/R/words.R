# R's values as the words of a command line.

# Text as UTF-8 without R's mark, so that it reaches a command or a file unchanged in any locale.
as_bytes <- function(text) {
  text <- as.character(text)
  other <- Encoding(text) == "latin1" | (l10n_info()$`Latin-1` & Encoding(text) == "unknown")
  text[other] <- enc2utf8(text[other])
  Encoding(text) <- "unknown"
  text
}

flag_of <- function(name) paste0(if (nchar(name) > 1) "--" else "-", name)

as_switch <- function(value, what) {
  if (!isTRUE(value) && !isFALSE(value)) stop("`", what, "` must be TRUE or FALSE", call. = FALSE)
  structure(value, class = "cudaverse_switch")
}

# "k" and 3 become -k=3, in one word so that no value can pass for a flag. A switch that is on
# becomes its flag alone, and NULL nothing.
option_word <- function(name, value) {
  flag <- flag_of(name)
  if (is.null(value)) return(NULL)
  if (inherits(value, "cudaverse_switch")) return(if (value) flag)
  if (!is.atomic(value) || length(value) != 1 || is.na(value)) {
    stop("the value for ", flag, " must be one number or word, and not NA", call. = FALSE)
  }
  if (is.numeric(value)) {
    short <- sprintf("%.15g", value)
    value <- if (as.numeric(short) == value) short else sprintf("%.17g", value)
  }
  paste0(flag, "=", as_bytes(value))
}

# Options as users list them: log1p = TRUE is a switch, `_` stands for `-`, and a vector repeats
# its flag.
listed_words <- function(options) {
  if (length(options) && (is.null(names(options)) || !all(nzchar(names(options))))) {
    stop("every option needs a name, as in list(components = 30)", call. = FALSE)
  }
  unlist(Map(function(name, value) {
    if (is.logical(value)) return(option_word(name, as_switch(value, name)))
    if (!is.null(dim(value))) {
      stop(flag_of(name), " cannot take a matrix or a table from R; name a file", call. = FALSE)
    }
    lapply(value, option_word, name = name)
  }, chartr("_", "-", as.character(names(options))), options), use.names = FALSE)
}

# A chain, given as its text or as a list of each stage's options.
chain_words <- function(chain) {
  words <- NULL
  if (is.list(chain) && !is.null(names(chain)) && all(nzchar(names(chain)))) {
    stages <- Map(function(stage, options) c("then", stage, listed_words(as.list(options))),
                  names(chain), chain)
    words <- unlist(stages, use.names = FALSE)[-1]
  } else if (is.character(chain) && length(chain) == 1 && !is.na(chain)) {
    words <- split_words(as_bytes(chain))
  }
  if (!length(words)) {
    stop("`chain` must be one text, such as \"pca --components 30 then knn\", or a named list, ",
         "such as list(pca = list(components = 30), knn = list())", call. = FALSE)
  }
  words
}

# Splits at blanks outside quotes, as a shell does, but expands nothing.
split_words <- function(text) {
  word <- "(?:'[^']*'|\"[^\"]*\"|[^ \t\r\n'\"])+"
  if (grepl("['\"]", gsub(word, "", text, perl = TRUE, useBytes = TRUE), useBytes = TRUE)) {
    stop("`chain` has a quote that is not closed; put a value that holds ' within \", ",
         "or give the chain as a list", call. = FALSE)
  }
  words <- regmatches(text, gregexpr(word, text, perl = TRUE, useBytes = TRUE))[[1]]
  as_bytes(gsub("'([^']*)'|\"([^\"]*)\"", "\\1\\2", words, perl = TRUE, useBytes = TRUE))
}

# Paths that the program cannot take for flags or for "then".
path_words <- function(paths, what) {
  if (!is.character(paths) || !length(paths) || anyNA(paths) || !all(nzchar(paths))) {
    stop("`", what, "` must be the path of a file or a folder", call. = FALSE)
  }
  paths <- path.expand(as_bytes(paths))
  paste0(ifelse(startsWith(paths, "-") | paths == "then", "./", ""), paths)
}
