# Finding the executable, and running it.

cudaverse_path <- function(must_work = TRUE) {
  named <- c(`the option cudaverse.path` = getOption("cudaverse.path", "")[[1]],
             `the environment variable CUDAVERSE_PATH` = Sys.getenv("CUDAVERSE_PATH"))
  named <- named[nzchar(named)]
  path <- unname(Sys.which(path.expand(c(named, "cudaverse")[1])))
  if (nzchar(path) && !dir.exists(path)) return(path)
  if (!must_work) return("")
  fault <- "cannot find the program cudaverse"
  if (length(named)) fault <- sprintf("cannot run '%s', which %s names", named[1], names(named)[1])
  stop(fault, "; put cudaverse on the PATH, or name its executable in options(cudaverse.path = ) ",
       "or the environment variable CUDAVERSE_PATH", call. = FALSE)
}

# Calls `use` with a new folder, which is removed however that ends.
with_folder <- function(use) {
  folder <- tempfile("cudaverse")
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  use(folder)
}

# Runs the program. Its progress becomes messages as it comes, and its warnings and its error
# become R's once it has ended. They leave out `folder`, which holds our temporary files.
call_program <- function(words, folder) {
  command <- paste(shQuote(as_bytes(c(cudaverse_path(), words))), collapse = " ")
  log <- pipe(paste(command, "2>&1 </dev/null"), "r")
  on.exit(close(log))
  warnings <- reason <- character()
  while (length(line <- readLines(log, 1, warn = FALSE))) {
    text <- gsub(paste0(folder, "/"), "", line, fixed = TRUE, useBytes = TRUE)
    text <- sub("^cudaverse: (warning: |error: )?", "", text, useBytes = TRUE)
    text <- sub(" on x[.]h5(ad)?:", ":", text, useBytes = TRUE)
    Encoding(text) <- "unknown"
    if (startsWith(line, "cudaverse: warning: ")) {
      warnings <- c(warnings, text)
    } else if (length(reason) || startsWith(line, "cudaverse: error: ")) {
      reason <- c(reason, text)
    } else {
      message(text)
    }
  }
  on.exit()
  status <- exit_status(close(log))
  for (text in warnings) warning(text, call. = FALSE)
  if (status != 0) {
    if (!length(reason)) reason <- paste("cudaverse ended with status", status)
    stop(errorCondition(paste(reason, collapse = "\n"), status = status, class = "cudaverse_error"))
  }
}

# What wait(2) gave, as the shell would report it: 128 + N for signal N.
exit_status <- function(waited) {
  if (waited %% 256L == 0) waited %/% 256L else 128L + waited %% 128L
}
