import pytest

import metanneal as ma

QUBO = 'space = { use = "discrete.bits", size = 1 }\ncost = { use = "graphs.qubo", matrix = [[-1.5]] }\n'
BAD = {
    "dotted key": ("a." * 10**5 + "b = 1", "nests more than 20"),
    "quoted header": ("[" + '"a\\"" . ' * 10**5 + "b]", "nests more than 20"),
    "long number": ("start = " + "9" * 5000, "digits"),
    "long hexadecimal": ("space = 0x" + "f" * 5000, "digits"),
    "huge weight": (QUBO.replace("matrix", f"weight = {10**400}, matrix"), "too large|weight"),
    "long name": (f'space = "{"a" * 5000}"', "There is no .*Choose from"),
    "experiment": (QUBO.replace("size = 1", 'size = { use = "synaptic.table4" }'), "is an experiment"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_a_short_refusal(tmp_path, name):
    content, complaint = BAD[name]
    (tmp_path / "bad.toml").write_text(content)
    with pytest.raises(ma.MetannealError, match=rf"bad\.toml: .*({complaint})") as caught:
        ma.use("toml", source=tmp_path / "bad.toml")
    assert len(str(caught.value)) < 1500


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_many_dots_and_any_line_ending_are_read(tmp_path, ending):
    content = f"\ufeff# {'.' * 99} {[0.5] * 99}\n{QUBO}".replace("\n", ending)
    (tmp_path / "good.toml").write_bytes(content.encode())
    assert ma.anneal(ma.use("toml", source=tmp_path / "good.toml"), 20, check=True).cost == -1.5


def test_a_missing_source_is_named_once(cli, tmp_path):
    (tmp_path / "p.toml").write_text('problem = { use = "graphs.tsp", source = "absent.tsp" }')
    message = cli("solve", tmp_path / "p.toml").err
    assert (message.count("There is no file"), "p.toml" in message, "absent.tsp" in message) == (
        1,
        True,
        True,
    )
