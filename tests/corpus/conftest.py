import numpy as np
import pytest
import soundfile


@pytest.fixture
def make(tmp_path):
    """Write files from a dictionary, in which a number stands for that many seconds of audio."""
    root = tmp_path / "mes données"

    def write(files):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, int | float):
                soundfile.write(path, 0.3 * np.sin(np.arange(round(8000 * content))), 8000)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write
