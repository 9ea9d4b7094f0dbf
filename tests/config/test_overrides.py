import os
import shutil

import pytest

from embedlab import UserError
from embedlab.config import compose as configs
from embedlab.config.compose import compose
from support import ROOT


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model.lr=abc", "model.lr=abc"),
        ("model.lr=nan", "model.lr=nan"),
        ("model.dropout=2", "model.dropout=2"),
        ("model.hidden=1.5", "model.hidden=1.5"),
        ("model.hiden=3", "Did you mean 'model.hidden'"),
        ("+model.hiden=3", "Did you mean 'hidden'"),
        ("optimizer.lr=0.1", "Did you mean 'model.lr'"),
        ("model.propagation=x", "renormalized"),
        ("trainer.early_stopping.patience=0", "trainer.early_stopping.patience"),
        ("trainer.device=gpu", "cuda:N"),
        ("model=gnc", "Choose from: .*gcn"),
        ("modle=gcn", "Did you mean 'model'"),
        ("model=deepwalk task=classify", "Use task=probe or task=link"),
        ("model=deepwalk optimizer=sgd", "optimizer=none"),
        ("model=deepwalk dataset=lesmis model.dim=2000000000", "GB of memory"),
        ("runs=0", "runs=0"),
        ("+epochs=3", "Did you mean 'trainer.epochs'"),
        ("~model.lr", "model.lr must be given"),
        ("model.lr=0.1 +optimizer.lr=0.2", "not both"),
        ("output_dir=a hydra.run.dir=b", "not both"),
        ("hydra.verbose=true", "no use for hydra.verbose"),
        ("hydra/launcher=joblib", "applies to train -m"),
        ("-cd=nowhere", "no config folder"),
        ("-cn=nothing", "no nothing.yaml"),
        ("gcn", "key=value"),
        ("dataset=edges", "dataset.path must be given"),
        ("dataset.path=my.csv", "dataset=edges"),
        ("dataset=karate model.hidden=2000000000", "GB of memory"),
    ],
)
def test_mistakes_fail_by_name_and_leave_no_run(overrides, message, train, tmp_path):
    with pytest.raises(UserError, match=message):
        train(*overrides.split())
    assert not list(tmp_path.glob("outputs/*"))


@pytest.mark.parametrize("name", ["my files (copy 2)/a,b.csv", "données=浑.csv", "007", "${x}.csv"])
def test_paths_are_taken_as_typed(name, tmp_path):
    config = compose(["dataset=edges", f"dataset.path={name}"])
    assert config["dataset"]["path"] == str(tmp_path / name)


def test_an_edit_to_one_of_our_own_files_is_noticed_by_the_next_call(monkeypatch, tmp_path):
    copy = shutil.copytree(ROOT / "configs", tmp_path / "configs")
    composed = []
    configs._of_our_files.cache_clear()
    monkeypatch.setattr(configs, "files", lambda package: copy)
    monkeypatch.setattr(configs, "compose_base", composed.append)
    for is_edited in (False, False, True):
        if is_edited:
            os.utime(copy / "model/gcn.yaml", (1, 1))
        configs.forget_files()
        configs._base(["model=gcn", "model.hidden=2"])
    configs._of_our_files.cache_clear()
    configs.forget_files()
    assert composed == [("model=gcn",)] * 2
