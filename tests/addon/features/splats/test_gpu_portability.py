"""The shaders on each back end that can run here, and what is known of those that cannot."""

import contextlib
import shutil
import sys

import bpy
import gpu
import pytest
import scenes

from octant.addon.app.cli.parser import main
from octant.addon.features.splats.sorted import doctor, programs, self_test
from octant.addon.features.splats.sorted.status import Status

EVERY = [each for each in vars(programs).values() if isinstance(each, programs.Program)]
headless = pytest.mark.skipif(not hasattr(gpu, "init"), reason="a headless GPU needs Blender 5.2")


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("nm"), reason="needs Linux and nm")
@pytest.mark.parametrize("backend", ["OpenGL", "Vulkan"])
def test_every_shader_builds_and_the_doctor_is_content(backend):
    code = f"""
        import contextlib, io, gpu_backend
        from octant.addon.app.cli.parser import main
        from octant.addon.features.splats.sorted import doctor, programs
        gpu_backend.use({backend.upper()!r})
        programs.COMPUTE = [p for p in vars(programs).values() if isinstance(p, programs.Program)]
        doctor._SECONDS, doctor.SIZE = 0, (160, 90)
        with contextlib.redirect_stdout(io.StringIO()) as said:
            status = main(["doctor", "--splats", "2000"])
        result = status, said.getvalue(), doctor.Status.get().can_patch
        print("\\nRESULT", json.dumps(result), flush=True)
        os._exit(0)
    """
    status, said, can_patch = scenes.in_new_process(code, with_octant=True)
    lines = {line[:16].strip(): line[16:] for line in said.splitlines()}
    assert (status, lines["Back end"], lines["Self-test"]) == (0, backend, "passed")
    assert lines["Blender"].startswith(bpy.app.version_string) and can_patch
    assert " fps" in lines["At rest"] and "sort_scatter.glsl" in lines["Passes at rest"]


def test_the_shaders_keep_to_what_metal_has():
    for program in EVERY:
        assert "imageAtomic" not in programs._source(program.main)
        for image in program.images.values():
            assert image.access != "READ WRITE" or image.kind == "R32UI"


def miscompile(monkeypatch, right, wrong):
    source = programs._source
    assert any(right in source(each.main) for each in EVERY)
    monkeypatch.setattr(programs, "_source", lambda names: source(names).replace(right, wrong))


@headless
def test_a_gpu_that_sorts_wrongly_is_not_used_for_it(scene, monkeypatch):
    gpu.init()
    miscompile(monkeypatch, "0u - bits", "bits")
    assert not self_test.checked_device().computes
    assert Status.get().numpy_because == "the GPU got a test sort wrong"


@headless
def test_the_doctor_notices_a_wrong_choice_of_splats(scene, monkeypatch, capfd):
    miscompile(monkeypatch, "< budget)", "< budget / 2)")
    monkeypatch.setattr(doctor, "_SECONDS", 0)
    monkeypatch.setattr(doctor, "SIZE", (160, 90))
    assert main(["doctor", "--splats", "1000"]) == 1
    assert "failed, as the GPU chose the wrong splats" in capfd.readouterr().out


@pytest.mark.parametrize("given", ["0", "999", "many", "99999999999999"])
def test_the_doctor_names_the_counts_that_it_takes(given, capfd):
    with contextlib.suppress(SystemExit):
        main(["doctor", "--splats", given])
    assert "from 1000 to 10000000" in capfd.readouterr().err
