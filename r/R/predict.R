# New rows through a model.

predict.cuda_pca <- function(object, newdata, device = object$device, ...) {
  if (missing(newdata)) return(object$x)
  x <- in_model_order(newdata, rownames(object$rotation))
  run_stage("predict", x, list(model = attr(object, "result_file"), device = device),
          function(result) read_array(result, "pca/x", list(rownames(x), colnames(object$x))))
}

predict.cuda_kmeans <- function(object, newdata, type = c("cluster", "distance"),
                                device = object$device, ...) {
  type <- match.arg(type)
  if (missing(newdata)) {
    if (type == "distance") stop("type = \"distance\" needs `newdata`", call. = FALSE)
    return(object$cluster)
  }
  x <- in_model_order(newdata, colnames(object$centers))
  if (type == "distance") return(cuda_distance(x, object$centers, device = device))
  run_stage("predict", x, list(model = attr(object, "result_file"), device = device),
          function(result) read_array(result, "kmeans/cluster", list(rownames(x))))
}
