import pytest

from embedlab import UserError
from support import communities


@pytest.mark.parametrize("name", ["GraphSAGE", "GAT +model.args.heads=2", "SGConv", "MLP"])
def test_trains_a_class_by_its_name(name, train):
    run = train("model=pyg", *f"model.class_name={name}".split(), data=communities())
    assert run.metrics["test"]["accuracy"]["mean"] > 0.8


@pytest.mark.parametrize(
    ("name", "message"), [("GraphSage", "GraphSAGE"), ("APPNP", "Cannot build APPNP")]
)
def test_a_wrong_class_is_a_clear_error(name, message, train):
    with pytest.raises(UserError, match=message):
        train("model=pyg", f"model.class_name={name}", data=communities())
