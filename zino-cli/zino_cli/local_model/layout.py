"""What lies where in the model's folder."""

from pathlib import Path


class Layout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.lock = self.folder / "lock"
        self.downloads = self.folder / "downloads"
        # Holds the converter and its result, until that is imported.
        self.conversion = self.folder / "conversion"
        self.converter = self.conversion / "converter"
        self.prefix = self.folder / "ollama"
        self.program = self.prefix / "bin/ollama"
        # Ollama insists on a key pair in its home, which must not be the user's.
        self.home = self.folder / "home"
        self.store = self.folder / "store"
        self.blobs = self.store / "blobs"
        self.log = self.folder / "ollama.log"
        # Written last: while it is missing, the installation is unfinished.
        self.receipt = self.folder / "model.json"
