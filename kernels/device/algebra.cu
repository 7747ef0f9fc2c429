// Dense products on cuBLAS. It is column-major, so it sees every transpose.
#include "kernels/device/libraries.cuh"

namespace {

// Below this side SYRK has too few tiles to fill the GPU, while GEMM splits the inner dimension.
constexpr int SMALLEST_SYRK = 768;

// A cv_product on values of type T. cuBLAS is column-major, so the operands change places.
template <typename T, typename Gemm>
void call_gemm(cv_backend *backend, cublasHandle_t handle, Gemm gemm, const cv_product &product) {
    int rows = static_cast<int>(product.rows);
    int columns = static_cast<int>(product.columns);
    int inner = static_cast<int>(product.inner);
    T alpha = static_cast<T>(product.alpha);
    T beta = static_cast<T>(product.beta);
    library_ok(backend, gemm(handle, product.right_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                             product.left_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows,
                             inner, &alpha, reinterpret_cast<const T *>(product.right),
                             product.right_transposed ? inner : columns,
                             reinterpret_cast<const T *>(product.left),
                             product.left_transposed ? rows : inner, &beta,
                             reinterpret_cast<T *>(product.out), columns));
}

void multiply(cv_backend *backend, const cv_product *product) {
    vendor_libraries *with = use_library(backend, CUBLAS);
    if (with && product->type == CV_FLOAT64)
        call_gemm<double>(backend, with->blas, with->cublasDgemm_v2, *product);
    else if (with)
        call_gemm<float>(backend, with->blas, with->cublasSgemm_v2, *product);
}

template <typename T, typename Gemm, typename Syrk>
void call_gram(cv_backend *backend, cublasHandle_t handle, Gemm gemm, Syrk syrk,
               const cv_matrix *block, bool of_rows, T *out) {
    cv_product product = cv_gram_product(block, of_rows, out);
    int side = static_cast<int>(product.rows);
    const T one = 1;
    const T zero = 0;
    if (side < SMALLEST_SYRK) {
        call_gemm<T>(backend, handle, gemm, product);
        return;
    }
    CV_RUN(backend, fill, out, 0, sizeof(T) * side * side);
    library_ok(backend,
               syrk(handle, CUBLAS_FILL_MODE_UPPER, of_rows ? CUBLAS_OP_T : CUBLAS_OP_N, side,
                    static_cast<int>(product.inner), &one, static_cast<const T *>(block->values),
                    static_cast<int>(block->columns), &zero, out, side));
}

__global__ void widen_kernel(const float *from, int64_t count, double *to) {
    EACH_THREAD (at, count)
        to[at] = from[at];
}

void gram(cv_backend *backend, const cv_matrix *block, bool of_rows, double *out) {
    vendor_libraries *with = use_library(backend, CUBLAS);
    if (!with)
        return;
    if (block->type == CV_FLOAT64) {
        call_gram(backend, with->blas, with->cublasDgemm_v2, with->cublasDsyrk_v2, block, of_rows,
                  out);
        return;
    }
    int64_t side = of_rows ? block->rows : block->columns;
    scratch_span scratch(backend);
    auto *narrow = scratch.take<float>(side * side);
    if (narrow)
        call_gram(backend, with->blas, with->cublasSgemm_v2, with->cublasSsyrk_v2, block, of_rows,
                  narrow);
    launch(backend, widen_kernel, thread_each(backend, side * side), narrow, side * side, out);
}

__global__ void add_kernel(double *total, const double *part, int64_t count) {
    EACH_THREAD (at, count)
        total[at] += part[at];
}

void add(cv_backend *backend, double *total, const double *part, int64_t count) {
    launch(backend, add_kernel, thread_each(backend, count), total, part, count);
}

} // namespace

void algebra_operations(cv_operations *operations) {
    operations->multiply = multiply;
    operations->gram = gram;
    operations->add = add;
}
