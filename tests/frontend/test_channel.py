import io

import numpy as np
import pytest
import soundfile

from kernelasr.frontend.audio import Audio
from kernelasr.frontend.channel import mu_law, telephone


def tone(hertz, rate):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)


def test_mu_law_agrees_with_libsndfile():
    whole = np.arange(-32767, 32768).astype(np.int16)
    coded = io.BytesIO()
    soundfile.write(coded, whole, 8000, "ULAW", format="WAV")
    coded.seek(0)
    np.testing.assert_array_equal(mu_law(whole / 32768), soundfile.read(coded)[0])


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
@pytest.mark.parametrize(("hertz", "gain"), [(100, 0), (450, 1), (1000, 1), (3250, 1), (3700, 0)])
def test_the_band_passes_with_its_level_and_timing(rate, hertz, gain):
    heard = telephone(Audio.from_array(tone(hertz, rate), rate))
    assert (heard.rate, heard.seconds, heard.samples.dtype) == (8000, 1, np.float32)
    inner = slice(200, -200)
    np.testing.assert_allclose(heard.samples[inner], gain * tone(hertz, 8000)[inner], atol=0.015)
    assert len(np.unique(heard.samples)) <= 255


def test_scale_changes_only_the_scale():
    samples = np.random.default_rng(0).normal(size=4000)
    loud, quiet = (telephone(Audio.from_array(samples * g, 16_000)).samples for g in (2**15, 2**-9))
    np.testing.assert_allclose(loud, quiet * 2**24)


@pytest.mark.parametrize("samples", [[], [0.0] * 800, [0.1] * 40])
def test_next_to_nothing_passes(samples):
    heard = telephone(Audio.from_array(samples, 8000)).samples
    assert len(heard) == len(samples)
    assert np.isfinite(heard).all()
