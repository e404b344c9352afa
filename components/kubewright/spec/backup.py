"""Snapshots of etcd, and their copies in S3."""

from typing import Annotated

from pydantic import Field

from kubewright.spec import fields as f
from kubewright.spec.section import Section


class S3(Section):
    url: f.BucketUrl | None = None
    """`http(s)://HOST[:PORT]/BUCKET[/FOLDER]`, with no credentials. The masters make a restic repository
    there. Required."""
    access_key_id: f.Word | None = None
    """The id of a key that may list, read, write and delete there. Required."""
    region: f.Word | None = None
    """The bucket's region, for a server that needs to be told. Default: restic's."""
    keep_days: Annotated[f.Number, f.at_least(1, "no copy would be left", 3650)] = 30
    """For how many days one copy a day is kept, from 1 to 3650. Every copy of the last day is kept too, and
    always the last three."""


class Backup(Section):
    every_minutes: Annotated[f.Number, f.at_least(1, "backups cannot be switched off", 24 * 60)] = 30
    """The time between a master's snapshots, from 1 to 1440."""
    keep: Annotated[f.Number, f.at_least(2, "a snapshot needs another behind it", 1000)] = 48
    """How many scheduled snapshots each master keeps, from 2 to 1000. The oldest go sooner, down to two,
    while snapshots take over 15% of the disk, or over 5% of one that is four fifths full."""
    s3: S3 = Field(default_factory=S3)
    """Where encrypted copies go. Without it, backups are lost with the masters, and the first preview warns
    of that."""
