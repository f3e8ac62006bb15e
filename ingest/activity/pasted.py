"""Tell which images of an indexed session belong to a prompt, and read their bytes."""

from cly.ingest.activity import native
from cly.ingest.activity.images import Image, images_in
from cly.ingest.activity.index import Activity
from cly.ingest.prose import marked_images
from cly.store.errors import ClyError
from cly.store.model import Entry, Message
from cly.store.system.times import epoch_seconds

_JOINED = "sessions JOIN files ON session = sessions.id JOIN images ON images.file = files.id"
_NEAR_SECONDS = 10


class PastedImages:
    def __init__(self, activity: Activity, entry: Entry) -> None:
        self._run, self._library, self._entry = activity.connection.execute, activity.library, entry
        query = f"""SELECT iif(part = 'main', '', name), time, key FROM {_JOINED}
            WHERE folder = ? AND time != '' ORDER BY file, page, number"""
        rows = self._run(query, [entry.folder])
        self._rows = [(whose, epoch_seconds(time), key) for whose, time, key in rows]

    def keys(self, message: Message, subagent: str | None = None) -> list[str]:
        """Return the keys of a prompt's images, in their order.

        Some agents write an image into a record of its own, so the nearest in time are taken.
        """
        if not (self._rows and message.role == "user" and message.time):
            return []
        when, distances = epoch_seconds(message.time), dict[str, float]()
        for whose, time, key in self._rows:
            if whose == (subagent or "") and (distance := abs(time - when)) <= _NEAR_SECONDS:
                distances[key] = min(distance, distances.get(key, distance))
        # Those of its own record are certain. Others only stand in for its markers.
        if own := [key for key, distance in distances.items() if not distance]:
            return own
        nearest = sorted(distances, key=distances.__getitem__)[: marked_images(message.content)]
        return [key for key in distances if key in nearest]

    def open(self, key: str) -> Image:
        query = f"""SELECT name, oid FROM {_JOINED} JOIN pages USING (file, page)
            WHERE folder = ? AND key = ? LIMIT 1"""
        for name, oid in self._run(query, [self._entry.folder, key]).fetchall():
            for image in images_in(native.read_page(self._library.objects, name, oid)):
                if image.key == key:
                    return image
        raise ClyError(
            f"{self._entry.name} has no image {key!r}.",
            hint="Open the session to see its images.",
            code="image-not-found",
        )
