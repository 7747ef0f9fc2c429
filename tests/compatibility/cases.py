"""What is run. Each case has a folder of its own, in which `in/` holds the inputs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """One command. A plain string in a case stands for Run(string)."""

    line: str
    fails: bool = False  # what OLD must do, so that a mistake in a case cannot pass unseen
    by_old: bool = False  # OLD runs it on both sides
    ranks: int = 0
    stdin: str | None = None
    streams: bool = False  # the provenance of r.h5 must show passes over blocks


@dataclass(frozen=True)
class Tamper:
    """Adds 1 to the first value of a dataset."""

    path: str
    dataset: str


STAGES = [
    *["filter", "normalize", "hvg", "pca", "knn", "kmeans", "graph", "leiden", "louvain", "umap"],
    *["tsne", "diffmap", "predict", "svd", "distance", "matmul", "arith", "reduce", "subset"],
    *["transpose", "convert"],
]
COMMANDS = ["diagnostics", "info", "provenance", "verify", "report"]

FILTER = "--min-features 8 --min-observations 3"
LOG = "normalize --scale-factor 1e4 --log1p"
SCORES = f"{FILTER} then {LOG} then hvg --features 30 then pca --components 6"
UMAP = "umap --epochs 10"
TSNE = "tsne --perplexity 4 --iterations 20"
CLUSTERS = "knn -k 14 then kmeans --centers 4 then graph then leiden then louvain"
EVERYTHING = f"{SCORES} then {CLUSTERS} then {UMAP} then {TSNE} then diffmap then svd"
BOTH = "-o r.h5 -o r.h5ad"


def each(*chains):
    """Every chain, written in each of the forms whose contents depend on the stages."""
    return [f"{chain} -o r{n}.h5 -o r{n}.h5ad -o r{n}/ -o -" for n, chain in enumerate(chains)]


def refused(*lines):
    return [Run(line, fails=True) for line in lines]


def refused_chains(*chains):
    return refused(*(f"{chain} -o refused.h5" for chain in chains))


def predictions(*models):
    """Each model is made, and then applied to the other sample."""
    return [
        line
        for n, model in enumerate(models)
        for line in (
            f"{model} -o model{n}.h5",
            f"predict in/sample.csv --model model{n}.h5 -o r{n}.h5 -o r{n}.h5ad -o -",
        )
    ]


def also_from_old(name, first, *rest):
    """The case, and a copy in which NEW has to go on from the file that OLD made."""
    return {name: [first, *rest], f"{name}-from-old": [Run(first, by_old=True), *rest]}


INPUTS = {
    "input-tenx": each(
        "convert in/tenx",
        "convert in/tenx.h5",
        "convert in/tenx.h5 --feature-type all",
        "convert in/tenx --feature-type 'Antibody Capture' --no-transpose",
    ),
    "input-anndata-loom": each(
        "convert in/cells.h5ad",
        "convert in/cells.h5ad --dataset layers/spliced",
        "convert in/cells.h5ad --dataset obsm/X_old",
        "convert in/cells.h5ad --transpose",
        "convert in/cells.loom",
    ),
    "input-text": [
        *each(
            "convert in/points.csv",
            "convert in/genes_by_cells.tsv.gz --transpose",
            "convert in/european.csv --header yes --id-column 1 --skip-columns 2 --decimal comma",
            "convert in/counts.mtx --row-names in/barcodes.txt --column-names in/genes.txt",
        ),
        Run("pca - -o piped.h5", stdin="in/counts.csv"),
        *refused("verify piped.h5"),
    ],
    "input-dense": each(
        "convert in/f32.h5",
        "convert in/f64.h5 --transpose",
        "convert in/two.h5 --dataset second",
        "convert in/fortran.npy",
        "convert in/per_row.npy",
    ),
}

SINGLE_STAGES = {
    "filter": each(
        f"filter in/cells.h5ad {FILTER}",
        "filter in/tenx --max-share MT-=0.08 --min-counts 20 --max-counts 70 --max-features 34",
        "filter in/counts.csv --min-observations 40 then filter --min-features 15 --name again",
        "filter in/counts.mtx --min-features 8 --index-base 0",
    ),
    "normalize": each(
        "normalize in/cells.h5ad --scale-factor 1e4 --log1p",
        "normalize in/counts.csv --margin columns",
        "normalize in/counts.mtx --log1p then normalize --margin=columns --scale-factor=10",
    ),
    "hvg": each(
        "normalize in/cells.h5ad --log1p --scale-factor 100 then hvg --features 20",
        "normalize in/counts.csv --log1p then hvg",
        "normalize in/counts.mtx --log1p then hvg --features 40 then hvg --features 9 --name few",
    ),
    "pca": each(
        "pca in/cells.h5ad --components 5 --scale",
        "pca in/counts.mtx --components 4 --no-center --keep-matrix",
        "pca in/f32.h5 --components 3 --precision single",
        "pca in/points.csv --components 5 --no-center --scale then pca --name second",
        "pca in/wide.h5 --components 19",
    ),
    "pca-lanczos": ["pca in/square.mtx --components 2 -o r.h5"],
    "knn": each(
        "knn in/points.csv",
        "knn in/f32.h5 -k 79 --index-base 0",
        "knn in/cells.h5ad -k 4 --metric cosine then knn -k 3 --name near",
        "pca in/f64.h5 then knn -k 1",
    ),
    "knn-reference": [
        "convert in/f64.h5 then kmeans --centers 4 then leiden --index-base 0 -o atlas.h5",
        *each(
            "knn in/queries.npy -k 5 --reference in/points.csv --metric cosine",
            "knn in/queries.npy -k 21 --reference in/two.h5 --reference-dataset second",
            "knn in/queries.npy -k 6 --reference atlas.h5 --transfer kmeans",
            "knn in/queries.npy --reference atlas.h5 --transfer leiden --index-base 0 --name map",
        ),
        "verify r2.h5",
    ],
    "kmeans": each(
        "kmeans in/cells.h5ad --centers 4 --restarts 3 --seed 7",
        "kmeans in/points.csv --centers 5 --init random --max-iter 1 --index-base 0",
        "kmeans in/f32.h5 --centers-file in/centers.npy --tolerance 0.1",
        "kmeans in/f64.h5 --centers 2 then kmeans --centers 9 --name fine",
    ),
    "graph": each(
        "graph in/points.csv",
        "knn in/f64.h5 -k 5 then graph --weighting distance --symmetrize mutual",
        "knn in/f64.h5 -k 5 --metric cosine then graph --weighting gaussian --index-base 0",
        "graph in/f32.h5 --weighting gaussian --sigma 2 --name wide then graph",
    ),
    "communities": each(
        "leiden in/cells.h5ad",
        "louvain in/points.csv --resolution 2 --seed 3 --index-base 0",
        "knn in/f64.h5 -k 6 then graph --weighting gaussian then leiden --iterations 1 "
        "then leiden --resolution 3 --name fine then louvain",
        "graph in/queries.npy --weighting gaussian --sigma 1e-9 then leiden",
    ),
    "umap": each(
        "umap in/points.csv --epochs 10",
        f"knn in/f64.h5 -k 9 --metric cosine then {UMAP} --neighbors 8 --components 3 --seed 2",
        f"umap in/islands.npy --epochs 10 --min-dist 0.5 then {UMAP} --metric cosine --name other",
        "umap in/queries.npy --neighbors 4",
    ),
    "tsne": each(
        "tsne in/cells.h5ad --iterations 20",
        f"knn in/f64.h5 --metric cosine then {TSNE} --components 3 --theta 0 --seed 2",
        f"convert in/points.csv then {TSNE} --components 1 --learning-rate 50 --name line",
    ),
    "diffmap": each(
        "diffmap in/points.csv",
        "knn in/f64.h5 -k 30 then diffmap --kernel knn --components 4 --time 2",
        "diffmap in/islands.npy --kernel knn --sigma 3",
        "diffmap in/f32.h5 --metric cosine --time 0 --name slow",
    ),
    "svd": each("svd in/points.csv", "svd in/cells.h5ad --nu 3 --nv 2", "svd in/wide.h5 --nu 0"),
    "distance": [
        "distance in/points.csv -o blocks.h5",
        *each(
            "distance in/points.csv",
            "distance in/f32.h5 --with in/queries.npy --metric cosine",
            "distance in/counts.mtx then reduce --margin rows",
        ),
    ],
    "matmul": each(
        "matmul in/f32.h5 --with in/right.npy",
        "matmul in/points.csv --with in/right.npy --dtype float32",
        "matmul in/cells.h5ad --crossprod",
        "matmul in/counts.mtx --with in/counts.csv --crossprod",
        "matmul in/f64.h5 --with in/queries.npy --with-transpose",
    ),
    "arith": each(
        "arith in/cells.h5ad --multiply 2.5 then arith --power 0.5",
        "arith in/counts.mtx --add 1",
        "arith in/counts.mtx --subtract in/cells.h5ad --subtract-dataset layers/spliced",
        "arith in/points.csv --divide in/per_row.npy then arith --add in/per_column.npy "
        "--add-transpose then arith --multiply in/f32.h5",
    ),
    "reduce": each(
        "reduce in/f32.h5",
        "reduce in/cells.h5ad --margin rows --op mean",
        "reduce in/tenx.h5 --margin columns",
    ),
    "subset-transpose": each(
        "subset in/cells.h5ad --rows 40-60,3,1 --columns 9,2-5",
        "subset in/tenx --rows @in/some_cells.txt --columns @in/some_genes.txt",
        "subset in/f64.h5 --columns 2-6 then subset --rows 5-9 --columns 3,1 --index-base 0",
        "transpose in/cells.h5ad",
        f"filter in/tenx.h5 {FILTER} then transpose then pca",
    ),
}

CHAINS = {
    "chain-everything": [
        f"filter in/cells.h5ad {EVERYTHING} {BOTH} -o r/",
        "verify r.h5",
        "report r.h5 -o r.html",
    ],
    "chain-everything-base-0": [
        f"filter in/tenx {EVERYTHING} --index-base 0 --seed 5 --threads 3 --keep-matrix {BOTH}",
        "verify r.h5 --json",
    ],
    "chain-renamed": each(
        f"filter in/cells.loom {FILTER} --name qc then {LOG} then hvg --features 30 --name genes "
        "then pca --components 5 --name pcs then knn --name near then graph --name g "
        f"then kmeans --centers 3 --name k3 then leiden --name l.1 then {UMAP} --name u-1 "
        f"then {TSNE} --name t_1 then diffmap --name d then svd --name s"
    ),
    "chain-anndata": each(
        f"filter in/cells.h5ad {FILTER} then {LOG}",
        f"convert in/cells.h5ad then {LOG} then pca --components 4 then knn then {UMAP}",
        f"subset in/cells.h5ad --columns 1-40 then {LOG} then hvg --features 20 then knn -k 3",
        f"convert in/cells.h5ad then {LOG} then arith --multiply 2 then pca then arith --add 1",
        "knn in/cells.h5ad -k 3 then pca --components 4 then leiden then distance",
        f"convert in/cells.h5ad then {LOG} then subset --rows 1-90 then pca --keep-matrix",
        "kmeans in/cells.h5ad --centers 3 then hvg --features 9 then svd then convert",
        f"convert in/cells.h5ad then {LOG} then hvg --features 20 then transpose",
    ),
    "chain-anndata-again": [
        f"filter in/cells.h5ad {SCORES} then {CLUSTERS} -o first.h5ad",
        *each(
            "pca first.h5ad --components 3 then kmeans --centers 2 then leiden",
            "knn first.h5ad --dataset obsm/X_pca",
        ),
    ],
    "predict": predictions(
        f"filter in/tenx.h5 {SCORES} then {CLUSTERS}",
        "kmeans in/counts.csv --centers 3 --index-base 0",
        "pca in/cells.h5ad --components 4 --scale --name a then kmeans --centers 3 --name b "
        "then pca --no-center then kmeans --centers 2",
    ),
    "predict-selections": [
        *predictions(
            f"subset in/tenx --columns 50-55,1-40 then {LOG} then subset --columns 2-30 "
            "then hvg --features 12 then pca --components 3",
            f"subset in/counts.csv --rows 1-99 then filter {FILTER} then kmeans --centers 3",
        ),
        "predict in/sample.csv --model model1.h5 then normalize --log1p -o logged.h5ad",
        "pca in/f64.h5 -o unnamed.h5",
        "predict in/queries.npy --model unnamed.h5 -o -",
    ],
    "predict-refusals": [
        "arith in/counts.csv --multiply 2 then pca -o arith.h5",
        "normalize in/counts.csv --margin columns then pca -o columns.h5",
        "transpose in/counts.csv then pca -o transposed.h5",
        "knn in/counts.csv -o search.h5",
        "pca in/counts.csv -o pca.h5",
        *refused_chains(
            *(
                f"predict in/sample.csv --model {model}"
                for model in ["arith.h5", "columns.h5", "transposed.h5", "search.h5", "in/f64.h5"]
            ),
            "predict in/points.csv --model pca.h5",
            "predict in/sample.csv --model pca.h5 then pca",
        ),
    ],
    **also_from_old(
        "map-sample",
        f"filter in/tenx.h5 {SCORES} then {CLUSTERS} -o atlas.h5",
        "filter in/sample.csv --min-features 8 then predict --model atlas.h5 "
        f"then knn --reference atlas.h5 --transfer leiden {BOTH} --table knn/label -o labels.csv",
        "verify r.h5",
        "report r.h5 -o r.html",
    ),
    **also_from_old(
        "split-in-three",
        f"filter in/cells.h5ad {FILTER} then {LOG} -o a.h5",
        "hvg a.h5 --features 30 then pca --components 6 --keep-matrix --index-base 0 -o b.h5",
        f"knn b.h5 then kmeans --centers 4 then leiden then {UMAP} {BOTH} -o r/",
        "verify r.h5",
        "provenance r.h5",
        "report r.h5 -o r.html",
        "predict in/sample.csv --model r.h5 -o predicted.h5",
    ),
    **also_from_old(
        "split-at-graph",
        "pca in/points.csv --components 4 then knn --metric cosine then graph "
        "--weighting distance --index-base 0 -o a.h5",
        f"leiden a.h5 then {UMAP} then {TSNE} then diffmap --kernel knn {BOTH}",
        "verify r.h5",
        "convert a.h5 --dataset graph -o graph.mtx",
        "convert a.h5 --transpose -o plain.h5",
    ),
    **also_from_old(
        "split-without-matrix",
        "knn in/points.csv -k 8 -o a.h5",
        "graph a.h5 -o b.h5",
        f"louvain b.h5 {BOTH} -o -",
        *refused_chains("pca a.h5", "umap b.h5"),
    ),
    **also_from_old(
        "split-at-selection",
        "subset in/tenx --rows 11-140 --columns 1-50 then transpose -o a.h5",
        f"transpose a.h5 then subset --columns 3-40 then filter {SCORES} {BOTH}",
    ),
}

TEXT_FORMS = "-o {0}.tsv -o {0}.csv -o {0}.mtx -o {0}.tsv.gz -o {0}.csv.gz -o {0}.mtx.gz".format
TABLES = ["pre_pca", "observations", "features", "pca/rotation", "knn", "graph", "kmeans/iter"]

OUTPUTS = {
    "output-text": [
        f"normalize in/tenx {TEXT_FORMS('sparse')}",
        f"pca in/points.csv {TEXT_FORMS('dense')}",
        "knn in/points.csv -k 2 -o search.tsv -o search.csv.gz",
        f"graph in/f32.h5 --weighting distance {TEXT_FORMS('graph')}",
        "kmeans in/f64.h5 --centers 3 -o - --provenance record.json --quiet",
    ],
    "output-tables": [
        f"filter in/tenx.h5 {SCORES} then {CLUSTERS} --keep-matrix --table {table} -o t{n}.csv"
        for n, table in enumerate(TABLES)
    ],
    "output-replaced": [
        "pca in/f64.h5 -o r/ -o r.h5 --provenance record.json",
        "knn in/f64.h5 -o r/ -o r.h5",
        "convert in/f64.h5 -o r/extra.csv",
        *refused("convert in/f64.h5 -o r/", "convert r/extra.csv -o r/extra.csv"),
    ],
}

INFO_INPUTS = [
    *["tenx", "tenx.h5", "cells.h5ad", "cells.loom", "counts.mtx", "points.csv", "fortran.npy"],
    "two.h5 --dataset first",
]

OTHER_COMMANDS = {
    "info": [f"info in/{name} {form}" for name in INFO_INPUTS for form in ["", "--json"]],
    **also_from_old(
        "inspect",
        f"filter in/tenx {EVERYTHING} {BOTH} -o r/",
        *(f"provenance {name}" for name in ["r.h5", "r.h5ad", "r/", "r.h5.provenance.json"]),
        "provenance r.h5 --json",
        "info r.h5",
        "info r.h5ad --json",
        "verify r.h5",
        "report r.h5 -o r.html",
        Tamper("r.h5", "knn/distance"),
        *refused("verify r.h5", "verify r.h5 --json"),
    ),
    "verify-changed-input": [
        "convert in/f64.h5 -o x.csv",
        "matmul x.csv --with in/right.npy then svd then distance -o r.h5",
        "verify r.h5 --json",
        "convert in/f32.h5 -o x.csv",
        *refused("verify r.h5", "verify r.h5 --json"),
    ],
    "report": [
        line
        for n, chain in enumerate(
            ["pca in/f64.h5 then kmeans --centers 45", "reduce in/f64.h5", "leiden in/points.csv"]
        )
        for line in (f"{chain} -o r{n}.h5", f"report r{n}.h5 -o r{n}.html")
    ],
    "help": ["--help", "-h", "--version", *(f"{name} --help" for name in STAGES + COMMANDS)],
    "diagnostics": ["diagnostics --device cpu", "diagnostics --device cpu --json"],
}

REFUSALS = {
    "refused-usage": [
        *refused("", "--colour", "pca", "pca in/f64.h5", "pca in/f64.h5 -o", "info", "verify"),
        *refused("pca in/f64.h5 -o r.txt", "pca in/f64.h5 -o r.h5 then", "report in/f64.h5"),
        *refused("pca in/f64.h5 -o r.h5 -o r.h5", "info in/f64.h5 -o r.h5"),
        *refused("pca in/f64.h5 --table pca/rotaton -o r.csv", "pca in/f64.h5 --table knn -o -"),
        *refused("pca in/f64.h5 -o nowhere/r.h5"),
        *refused_chains(
            "pcaa in/f64.h5",
            "pca in/f64.h5 then kmean",
            "pca in/f64.h5 knn",
            "pca in/f64.h5 then info",
            "pca in/f64.h5 in/f32.h5",
            "pca in/f64.h5 --component 3",
            "pca in/f64.h5 -k 3",
            "pca in/f64.h5 --components 0",
            "pca in/f64.h5 --components 2.5",
            "pca in/f64.h5 --components 2 --components 3",
            "pca in/f64.h5 --scale=yes",
            "pca in/f64.h5 --table pca/x",
            "pca in/f64.h5 --device gpu",
            "pca in/f64.h5 --index-base 2",
            "pca in/f64.h5 --memory-limit lots",
            "pca in/f64.h5 --threads 0",
            "pca in/f64.h5 --seed -1",
            "pca in/f64.h5 --transpose --no-transpose",
            "pca in/f64.h5 --name a/b",
            "pca in/f64.h5 --name matrix",
            "pca in/f64.h5 then pca",
            "pca in/f64.h5 then knn --name pca",
            "knn in/f64.h5 --metric manhattan",
            "knn in/f64.h5 --transfer kmeans",
            "kmeans in/f64.h5",
            "kmeans in/f64.h5 --centers 2 --centers-file in/centers.npy",
            "normalize in/counts.csv --scale-factor 0",
            "normalize in/counts.csv --name n",
            "filter in/tenx --max-share MT-",
            "louvain in/f64.h5 --iterations 2",
            "tsne in/f64.h5 --theta 2",
            "predict in/f64.h5",
            "matmul in/f64.h5",
            "arith in/f64.h5",
            "arith in/f64.h5 --add 1 --divide 2",
            "subset in/f64.h5",
            "subset in/f64.h5 --rows 5-2",
        ),
    ],
    "refused-order": [
        "pca in/counts.csv --components 4 then knn -o a.h5",
        *refused_chains(
            "kmeans in/f64.h5 --centers 2 then transpose",
            "leiden in/f64.h5 then reduce --margin columns",
            "pca in/counts.csv then normalize",
            "knn a.h5",
            "transpose a.h5",
            "knn a.h5 --name map --reference a.h5 --transfer kmeans",
        ),
        Tamper("a.h5", "knn/distance"),
        *refused_chains("leiden a.h5"),
    ],
    "refused-input": [
        *refused("verify in/f64.h5", "provenance in/cells.h5ad", "report in/f64.h5 -o r.html"),
        *refused_chains(
            *(
                f"convert in/{name}"
                for name in [
                    *["absent.csv", "", "empty.csv", "ragged.csv", "missing_value.csv", "nan.npy"],
                    *["outside.mtx", "cut.h5", "cut.tsv.gz", "two.h5", "cells.h5ad --dataset Y"],
                    *["f64.h5 --header yes", "tenx --feature-type Peaks"],
                    "counts.mtx --row-names in/genes.txt",
                ]
            )
        ),
    ],
    "refused-data": refused_chains(
        "filter in/tenx --min-features 1000",
        "filter in/tenx --max-share mt-=0.1",
        "normalize in/points.csv",
        "normalize in/zero_row.csv",
        "pca in/constant.csv --scale",
        "pca in/f64.h5 --components 7",
        "knn in/f64.h5 -k 80",
        "knn in/zero_row.csv -k 1 --metric cosine",
        "knn in/f64.h5 --reference in/wide.h5",
        "knn in/f64.h5 --reference in/f32.h5 --transfer kmeans",
        "kmeans in/f64.h5 --centers 80",
        "umap in/queries.npy",
        "tsne in/f64.h5",
        "diffmap in/queries.npy --sigma 1e-9",
        "svd in/f64.h5 --nu 7",
        "matmul in/f64.h5 --with in/f64.h5",
        "arith in/f64.h5 --divide 0",
        "arith in/f64.h5 --add in/per_column.npy",
        "subset in/f64.h5 --rows 81",
        "subset in/f64.h5 --rows 1,1",
        "subset in/points.csv --columns @in/some_genes.txt",
    ),
    "refused-memory": refused_chains(
        "pca in/large.h5ad --memory-limit 10K",
        "knn in/large.h5 --memory-limit 1K",
        "svd in/large.h5 --memory-limit 300K",
        "pca in/large.h5 then tsne --memory-limit 4M",
        "distance in/large.h5 then reduce --memory-limit 4M",
    ),
}

LARGE = (
    f"filter in/large.h5ad {FILTER} then {LOG} then hvg --features 40 "
    "then pca --components 24 --scale then knn -k 4 then kmeans --centers 4 --max-iter 3"
)


def streaming_cases(scale):
    def streamed(chain, kibibytes, outputs="-o r.h5"):
        return Run(f"{chain} --memory-limit {kibibytes * scale}K {outputs}", streams=True)

    return {
        "stream-chain": [streamed(f"{LARGE} --keep-matrix", 900, BOTH), "provenance r.h5"],
        "stream-search": [streamed("knn in/large.h5 -k 3 --metric cosine", 400)],
        "stream-centers": [
            streamed("kmeans in/large.h5 --centers-file in/few.npy --max-iter 3 then convert", 400)
        ],
        "stream-predict": [
            f"filter in/tenx.h5 {SCORES} then kmeans --centers 4 -o model.h5",
            streamed("predict in/large.h5ad --model model.h5", 800),
        ],
    }


RANKS = {
    "mpi-2": [Run(f"{LARGE} {BOTH}", ranks=2), "provenance r.h5"],
    "mpi-3": [
        Run(f"filter in/tenx {EVERYTHING} -o model.h5", ranks=3),
        Run("predict in/large.h5ad --model model.h5 -o r.h5 -o r.csv", ranks=3),
        "verify model.h5",
    ],
    "mpi-refused": [Run("normalize in/zero_row.csv -o r.h5", ranks=2, fails=True)],
}


def all_cases(scale):
    """`scale` multiplies the memory limits, as it does the rows of the streamed inputs."""
    cases = INPUTS | SINGLE_STAGES | CHAINS | OUTPUTS | OTHER_COMMANDS | REFUSALS
    cases |= streaming_cases(scale) | RANKS
    return {
        name: [Run(step) if isinstance(step, str) else step for step in steps]
        for name, steps in cases.items()
    }
