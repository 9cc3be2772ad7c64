"""The names of the methods. Cheap to import, so that `--help` can list them."""

ENHANCER = "denet"
OBJECTIVES = ("n2n", "n2v", "r2r")
NETWORKS = {"": "plain", "-eq": "equivariant", "-eq+": "adaptive"}
DENOISERS = tuple(objective + suffix for objective in OBJECTIVES for suffix in NETWORKS)
DEFAULT_DENOISER = "n2n-eq+"
METHODS = (ENHANCER, *DENOISERS)
SIZES = ("compact", "paper")


def objective_and_network(denoiser: str) -> tuple[str, str]:
    return denoiser[:3], NETWORKS[denoiser[3:]]
