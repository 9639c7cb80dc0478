import pytest

from wristline.cli.main import build_parser
from wristline.errors import WristlineError
from wristline.gateway.config import load_config

WRIST = '[[wrist]]\nwearer = "w-1"\nserial = "/dev/ttyACM0"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, *flags):
        (tmp_path / "w.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(build_parser("run").parse_args(["run", "-c", str(tmp_path / "w.toml"), *flags]))

    return load


def test_flags_win_over_the_environment_which_wins_over_the_file(load, monkeypatch):
    text = '[gateway]\nid = "file"\n[mqtt]\nurl = "mqtt://file"\n' + WRIST

    def chosen(*flags):
        config = load(text, *flags)
        return config.gateway.id, config.mqtt.address()[0]

    assert chosen() == ("file", "file")
    monkeypatch.setenv("WRISTLINE_GATEWAY_ID", "env")
    monkeypatch.setenv("WRISTLINE_MQTT_URL", "mqtt://env")
    assert chosen() == ("env", "env")
    assert chosen("--id", "flag", "--broker", "mqtt://flag") == ("flag", "flag")


def test_flags_add_wrists_and_replace_those_of_the_same_wearer(load):
    config = load(WRIST, "--ble", "w-1=C4:11:22:33:44:55", "--serial", "w-2=COM3")
    assert {(w.wearer, w.kind, w.address) for w in config.wrist} == {
        ("w-1", "ble", "C4:11:22:33:44:55"),
        ("w-2", "serial", "COM3"),
    }


def test_a_misspelt_variable_is_pointed_out_and_a_tilde_is_the_home(load, monkeypatch, caplog):
    monkeypatch.setenv("WRISTLINE_MQTT_PASWORD", "hunter2")
    monkeypatch.setenv("WRISTLINE_GATEWAY_STATE_DIR", "~/state")
    monkeypatch.setenv("HOME", "/home/op")
    assert load(WRIST).gateway.state_dir == "/home/op/state"
    assert caplog.messages == [
        "WRISTLINE_MQTT_PASWORD is not a setting; did you mean WRISTLINE_MQTT_PASSWORD?"
    ]


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load("\ufeff" + WRIST.replace("\n", "\r\n")) == load(WRIST)


def test_paths_count_from_the_file_and_secrets_stay_out_of_sight(load, tmp_path):
    (tmp_path / "secret").write_text("hunter2\n")
    config = load(
        '[gateway]\nstate_dir = "state"\n[mqtt]\nusername = "u"\npassword_file = "secret"\n' + WRIST
    )
    assert config.gateway.state_dir == str(tmp_path / "state")
    assert config.mqtt.login() == ("u", "hunter2")
    config = load(WRIST, "--broker", "mqtt://u:hunter%402@host")
    assert config.mqtt.login() == ("u", "hunter@2")
    assert "hunter" not in f"{config!r} {config.mqtt}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[gateway]\nstate_dri = "x"\n' + WRIST, "did you mean state_dir"),
        ('[MQTT]\nurl = "x"\n' + WRIST, "did you mean mqtt"),
        (WRIST + "Baud = 9600", "did you mean baud"),
        ('url = "mqtt://x"\n' + WRIST, r"belongs in \[mqtt\]"),
        (WRIST.replace("[[wrist]]", "[wrist]"), r"\[\[wrist\]\]"),
        (WRIST + 'baud = "fast"', "wrist 1.baud"),
        (WRIST + "weight_kg = 7", "weight_kg"),
        (WRIST + 'ble = "C4:11:22:33:44:55"', "exactly one of"),
        (WRIST + WRIST, "given 2 times"),
        (WRIST + WRIST.replace("w-1", "w-2"), "given to 2 wearers"),
        (WRIST.replace("w-1", "a/b"), "1 to 64"),
        ('[mqtt]\nurl = "http://u:hunter2@x"\n' + WRIST, "must look like mqtt://"),
        ('[mqtt]\nurl = "mqtt://u:hunter2/x@x"\n' + WRIST, "must look like mqtt://"),
        ('[mqtt]\nprefix = "a/#"\n' + WRIST, "prefix"),
        ('[mqtt]\nca_file = "ca.pem"\n' + WRIST, "use mqtts://"),
        ("[mqtt]\npassword = hunter2\n", "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (WRIST.encode("utf-16"), "save it again as UTF-8"),
        ("", "no wrists"),
    ],
)
def test_mistakes_are_named(load, text, expected):
    with pytest.raises(WristlineError, match=expected) as raised:
        load(text)
    assert "hunter2" not in str(raised.value)
