import numpy as np
import pytest

from pacenote.errors import PacenoteError
from pacenote.simulator.circuit import generate_circuit
from pacenote_models.lidar.circuits import choose, find_maps, generated_map
from pacenote_models.lidar.f1tenth import read_map
from pacenote_models.lidar.maps import from_full_size
from pacenote_models.lidar.race import course_of
from pacenote_models.lidar.scanner import BEAMS, scan
from pacenote_models.lidar.search import variants_of


def test_a_map_folder_gives_back_its_walls_and_line(oval, write_map_folder, tmp_path):
    read = read_map(write_map_folder(tmp_path / "Oval"))
    assert read.name == "Oval"
    np.testing.assert_array_equal(read.walls, oval.walls)
    np.testing.assert_allclose(read.raceline[:, :2], oval.raceline[:, :2], atol=0.01)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "2024 season, final\n" + text.replace("# ", ""),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(", ", "\t") + "\t\t\t\n",
    ],
)
def test_a_line_saved_by_a_spreadsheet_reads_the_same(respell, write_map_folder, tmp_path):
    folder = write_map_folder(tmp_path / "a")
    clean, line = read_map(folder), folder / "a_centerline.csv"
    line.write_text(respell(line.read_text()), "utf-8")
    np.testing.assert_array_equal(read_map(folder).raceline, clean.raceline)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a_map.yaml", "image: [", "not valid YAML"),
        ("a_map.yaml", "image: a.png\nresolution: 0\norigin: [0, 0, 0]", "resolution"),
        ("a_map.yaml", "image: a.png\nresolution: 0.06\norigin: [0, 0, 0]", "leaves the image"),
        ("a_map.yaml", "image: a.png\nresolution: 0.06\norigin: [0, 0, 1]", "rotated"),
        ("a.png", "not a picture", "cannot be read"),
        ("a_centerline.csv", "", "fewer than three"),
        ("a_centerline.csv", "0,0\n1,nan\n2,2\n3,1", "finite"),
        ("a_centerline.csv", "0,0\nn/a,1\n2,2\n3,1", "point 2"),
        ("a_raceline.csv", "0;0\n1;1\n2;2", "not a raceline"),
    ],
)
def test_a_bad_folder_names_the_file_and_cause(name, content, cause, write_map_folder, tmp_path):
    folder = write_map_folder(tmp_path / "a")
    (folder / name).write_text(content)
    with pytest.raises(PacenoteError, match=f"{name}.*{cause}"):
        read_map(folder)


def test_a_racelines_columns_are_found_by_name(write_map_folder, tmp_path):
    folder = write_map_folder(tmp_path / "a")
    line = read_map(folder).raceline
    np.savetxt(folder / "a_raceline.csv", line[:, ::-1], delimiter=";", header="PSI_RAD; y_m; x_m")
    np.testing.assert_array_equal(read_map(folder).raceline, line)


def test_maps_are_found_singly_or_together_and_chosen_by_name(write_map_folder, tmp_path):
    for name in ("Spa", "Monza"):
        write_map_folder(tmp_path / "maps" / name)
    assert list(find_maps(tmp_path / "maps" / "Spa")) == ["Spa"]
    assert list(find_maps(next(tmp_path.glob("maps/Spa/*.yaml")))) == ["Spa"]
    maps = find_maps(tmp_path / "maps")
    assert list(choose(maps, ["spa", " Monza", "Spa"])) == ["Spa", "Monza"]
    with pytest.raises(PacenoteError, match="no track 'Imola'; there are Monza, Spa"):
        choose(maps, ["Imola"])


@pytest.mark.parametrize("seed", [1, 2])
def test_no_ray_leaks_through_a_generated_wall(seed):
    course = course_of(generated_map(seed))
    ranges_m = np.empty(BEAMS, np.float32)
    for pose in course.raceline[::10]:
        scan(course.field, *pose, ranges_m)
        assert 0.8 < ranges_m.min() < 2
        assert (ranges_m > 29.9).mean() < 0.05


def test_a_kart_circuit_is_enlarged_until_a_wall_fits_between_its_legs():
    angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    x_m, y_m = 150 * np.cos(angle), np.sin(angle) * (8 + 60 * np.cos(angle) ** 2)
    track = from_full_size("kart", x_m, y_m)
    assert track.scale == 0.175  # The waist is 16 m wide, and must become 2.45 m.
    row, column = (-np.array(track.origin_m[::-1]) / track.resolution_m).astype(int)
    assert track.walls[row - 6 : row + 7, column].any()


def test_a_figure_of_eight_is_refused():
    circuit = generate_circuit(3, 3000, figure_of_eight=True)
    with pytest.raises(PacenoteError, match="crosses"):
        from_full_size("eight", circuit.x_m, circuit.y_m)


def test_mirrored_and_reversed_courses_see_the_same_walls(oval_course):
    seen = np.empty((4, BEAMS), np.float32)
    for course, row, ranges_m in zip(
        variants_of(oval_course), (40, 40, -41, -41), seen, strict=True
    ):
        scan(course.field, *course.raceline[row], ranges_m)
    assert np.median(np.abs(seen[0] - seen[1, ::-1])) < 0.01
    assert np.median(np.abs(seen[2] - seen[3, ::-1])) < 0.01
    assert seen[0, 540:700].mean() > seen[0, 380:540].mean()  # The oval bends left,
    assert seen[2, 540:700].mean() < seen[2, 380:540].mean()  # and in reverse, right.
