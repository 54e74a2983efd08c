"""hybridlab predict"""

import sys

from ..common import SURROGATES, CampaignFolder, PointsFile, announce_compiling


def command(folder: CampaignFolder, points: PointsFile) -> None:
    """Print CSV, in SI: the points, then NAME and NAME_sd for each response, from the surrogate."""
    from ....substructures.files.columns import read_columns
    from ....substructures.files.writing import write_csv
    from ...campaign import predict
    from ...store import Folder

    announce_compiling(SURROGATES)
    about = Folder(folder).about
    columns = read_columns(points, {name: about["units"][name] for name in about["parameter_names"]})
    write_csv(sys.stdout, columns | predict(folder, columns))
