"""What a study records of each picture, so that the pictures are part of its version."""

from pydantic import Field

from hunchlab.experiments.section import Section

MEDIA_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
    "svg": "image/svg+xml",
}
FILE_PATTERN = rf"^[0-9a-f]{{32}}\.({'|'.join(MEDIA_TYPES)})$"
# Where pictures lie under their hashes: on the server, and beside an export's study file.
PICTURES_FOLDER = "pictures"


class Picture(Section):
    """`file` is a hash of its content. `width` is for an SVG that states no size of its own."""

    file: str = Field(pattern=FILE_PATTERN)
    width: int | None = None
