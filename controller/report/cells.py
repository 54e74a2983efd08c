"""Where a plane cuts the Voronoi cells of points in the unit cube."""

import numpy as np
from scipy.spatial import HalfspaceIntersection

from ...emulators.compiling import Array


def cells_in_plane(points: Array, axes: tuple[int, int], through: Array) -> dict[int, Array]:
    """By row of `points`, the corners in order of each cell that the plane along `axes` meets.

    The squared distance to a point, less a part that all share, is linear in the plane. So the cells are the
    faces of the solid that lies under all those planes.
    """
    within, apart = points[:, axes], np.delete(points - through, axes, axis=1)
    heights = (within**2).sum(axis=1) + (apart**2).sum(axis=1)
    floor = float((heights - 2 * np.abs(within).sum(axis=1)).min()) - 2
    planes = np.column_stack([2 * within, np.ones(len(points)), -heights])
    walls = [[-1, 0, 0, 0], [1, 0, 0, -1], [0, -1, 0, 0], [0, 1, 0, -1], [0, 0, -1, floor]]
    solid = HalfspaceIntersection(np.vstack([planes, walls]), np.array([0.5, 0.5, floor + 1]))
    corners: dict[int, list[Array]] = {}
    for corner, faces in zip(solid.intersections, solid.dual_facets, strict=True):
        for face in faces:
            corners.setdefault(face, []).append(corner[:2])
    return {row: _in_order(np.array(each)) for row, each in corners.items() if row < len(points)}


def _in_order(corners: Array) -> Array:
    across, up = (corners - corners.mean(axis=0)).T
    return corners[np.argsort(np.arctan2(up, across))]
