/* Recognises kinds of file that users give by mistake, so that the error can name the remedy. */
#include "io/source/stream.h"

#define MAGIC(bytes) (bytes), sizeof(bytes) - 1

static const char save_as[] = "save the matrix as CSV, Matrix Market, .npy, HDF5 or .h5ad";
static const char unpack[] = "unpack it first";
static const char recode[] = "save it as UTF-8";
static const char download[] = "check that the download succeeded";

/* The first bytes, once any gzip is undone. Each must be long enough that no table starts with it:
 * RDX alone, say, is also a gene. */
static const struct {
    int offset;
    const char *magic;
    size_t length;
    const char *kind;
    const char *remedy;
} signatures[] = {
    {0, MAGIC("version https://git-lfs"), "a Git LFS pointer, not the data", "run 'git lfs pull'"},
    {0, MAGIC("\x1f\x8b"), "compressed twice with gzip", unpack},
    {4, MAGIC("1AY&SY"), "compressed with bzip2", unpack},
    {0, MAGIC("\3757zXZ"), "compressed with xz", unpack},
    {0, MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", unpack},
    {257, MAGIC("ustar\0"), "a tar archive", unpack},
    {257, MAGIC("ustar  \0"), "a tar archive", unpack},
    {0, MAGIC("PK\3\4"), "a zip archive, a spreadsheet or a NumPy .npz file",
     "unpack an archive, or else save the matrix as CSV, Matrix Market, .npy, HDF5 or .h5ad"},
    {0, MAGIC("\xd0\xcf\x11\xe0"), "an Excel .xls workbook", save_as},
    {0, MAGIC("PAR1\x15"), "a Parquet file", save_as},
    {0, MAGIC("MATLAB 5.0 MAT"), "an older MATLAB file", "save it again with -v7.3"},
    {0, MAGIC("X\n\0\0"), "an R .rds file", save_as},
    {0, MAGIC("RDX2\nX\n"), "an R workspace", save_as},
    {0, MAGIC("RDX3\nX\n"), "an R workspace", save_as},
    {0, MAGIC("\xff\xfe"), "UTF-16 text", recode},
    {0, MAGIC("\xfe\xff"), "UTF-16 text", recode},
    {0, MAGIC("<!"), "a web page or XML", download},
    {0, MAGIC("<?"), "a web page or XML", download},
    {0, MAGIC("<html"), "a web page", download},
    {0, MAGIC("<HTML"), "a web page", download},
};

static bool has_at(const cv_stream *stream, int offset, const char *magic, size_t length) {
    return stream->head_size >= offset + (int64_t)length &&
           memcmp(stream->head + offset, magic, length) == 0;
}

cv_status cv_refuse_unsupported(const cv_stream *stream) {
    const cv_source *source = &stream->source;
    if (has_at(stream, 0, MAGIC("\x89HDF")) || has_at(stream, 512, MAGIC("\x89HDF")))
        return cv_refuse(source, "is HDF5 %s, where it cannot be read; %s",
                         stream->is_gzip ? "inside gzip" : "on a pipe",
                         stream->is_gzip ? unpack : "save it to a file and name that");
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (has_at(stream, signatures[i].offset, signatures[i].magic, signatures[i].length))
            return cv_refuse(source, "is %s; %s", signatures[i].kind, signatures[i].remedy);
    if (memchr(stream->head, '\0', stream->head_size))
        return cv_refuse(
            source, "is a binary file of no known format, or text that is not UTF-8; %s", save_as);
    return CV_OK;
}
