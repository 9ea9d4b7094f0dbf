import pytest

from embedlab.trainer.learner import Learner
from support import assert_same_result, communities, molecules

SAMPLED = "trainer=minibatch trainer.sampling.batch_size=40 trainer.sampling.min_steps=1"
WALKS = "model.dim=16 model.walk_length=10 model.walks_per_node=8 task=probe"


@pytest.mark.parametrize(
    ("settings", "data"),
    [
        (f"model=gnn model.norm=batch {SAMPLED} trainer.accelerate=false", communities),
        ("model=gnn trainer.batch_size=8", molecules),
        (f"model=deepwalk {WALKS} trainer.deterministic=true", communities),
        (f"model=node2vec_pyg {WALKS} model.window=3 model.batch_size=400", communities),
    ],
)
def test_a_run_goes_on_from_the_step_at_which_it_was_stopped(settings, data, train, monkeypatch):
    monkeypatch.setattr("embedlab.models.walks.skipgram._BLOCKS_A_THREAD", 4)
    settings = *settings.split(), "trainer.epochs=2", "trainer.checkpoint_seconds=0"
    step, taken, stop_at = Learner._step, [], None

    def counted(learner, batch, progress):
        if len(taken) == stop_at:
            raise KeyboardInterrupt
        taken.append(progress)
        return step(learner, batch, progress)

    monkeypatch.setattr(Learner, "_step", counted)
    whole, steps = train(*settings, data=data()), taken.copy()
    taken.clear()
    stop_at = len(steps) - 2
    assert steps[stop_at] > 0.5  # within the last epoch
    with pytest.raises(KeyboardInterrupt):
        train(*settings, "output_dir=run", data=data())
    stop_at = None
    assert_same_result(train("resume=run", data=data()), whole)
    assert taken == steps
