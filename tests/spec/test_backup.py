"""backup.s3 and its two secrets."""

import pytest
from tests.spec.samples import assert_begin_with, edited, problems, stack_text
from tests.support.configs import S3

from kubewright.spec.parse import parse
from kubewright.spec.stack_file import load

SECRET = "hunter2"
BUCKET = {"backup.s3.url": "https://s3.example.com/backups", "backup.s3.accessKeyId": "kubewright"}
WHOLE = BUCKET | {key: S3[key] for key in ("backupPassphrase", "backupSecretKey")}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (WHOLE, []),
        (BUCKET, ["backupPassphrase: backup.s3 needs it", "backupSecretKey: backup.s3 needs it"]),
        (WHOLE | {"backupSecretKey": None}, ["backupSecretKey: backup.s3 needs it"]),
        (WHOLE | {"backupSecretKey": " "}, ["backupSecretKey: "]),
        (WHOLE | {"backupPassphrase": SECRET}, ["backupPassphrase: is too short"]),
        (WHOLE | {"backupPassphrase": f"{SECRET}\n{SECRET}"}, ["backupPassphrase: holds a line break"]),
        (WHOLE | {"backupSecretKey": [SECRET]}, ["backupSecretKey: is not one plain value"]),
        (WHOLE | {"backup.s3.secretKey": SECRET}, ["backup.s3.secretKey: unknown key"]),
        (
            WHOLE | {"backup.s3.url": "https://s3.example.com/"},
            ["backup.s3.url: https://s3.example.com names"],
        ),
        (WHOLE | {"backup.s3.url": f"https://id:{SECRET}@s3.example.com/b"}, ["backup.s3.url: "]),
        (WHOLE | {"backup.s3.keepDays": 0}, ["backup.s3.keepDays: "]),
        ({"backup.everyMinutes": 0, "backup.keep": 1}, ["backup.everyMinutes: ", "backup.keep: "]),
    ],
)
def test_what_is_wrong_is_named_and_no_secret_is_shown(edits, expected):
    found = problems(parse, edited(edits))
    assert_begin_with(found, *expected)
    assert SECRET not in "".join(found)


@pytest.mark.parametrize("key", BUCKET)
def test_half_a_bucket_is_refused(key):
    spec = edited(WHOLE)
    del spec["backup"]["s3"][key.rpartition(".")[2]]
    assert_begin_with(problems(parse, spec), f"{key}: is required")


def test_a_stack_file_holds_the_secrets_encrypted(tmp_path):
    file, spec = tmp_path / "Pulumi.prod.yaml", edited(BUCKET | {"backupSecretKey": {"secure": "v1:abc"}})
    file.write_text(stack_text(spec | {"backupPassphrase": {"secure": "v1:abc"}}))
    assert problems(load, file) == []
    file.write_text(stack_text(spec | {"backupPassphrase": SECRET * 2}))
    assert problems(load, file) == [
        "kubewright:backupPassphrase: is stored in clear. "
        "Run `pulumi config set --secret kubewright:backupPassphrase`."
    ]


def test_only_the_stored_spec_shows_a_secret():
    spec, secret = parse(edited(WHOLE)), S3["backupPassphrase"]
    assert secret not in repr(spec) + spec.model_dump_json()
    assert secret in spec.stored()
