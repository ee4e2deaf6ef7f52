import io
import os
import pickle

import numpy as np
import pytest

torch = pytest.importorskip("torch")


def test_the_linear_algebra_has_its_first_names():
    matrix, right = torch.tensor([[2.0, 1.0], [1.0, 2.0]]), torch.tensor([[3.0], [0.0]])
    values, vectors = torch.symeig(matrix.triu(), eigenvectors=True)
    torch.testing.assert_close(vectors @ values.diag() @ vectors.T, matrix)
    torch.testing.assert_close(torch.solve(right, matrix)[0], torch.tensor([[2.0], [-1.0]]))
    torch.testing.assert_close(matrix.potrf().T @ matrix.potrf(), matrix)


def test_masks_are_bytes_and_sampling_is_lenient():
    values = torch.tensor([0.0, 2.0])
    assert values.masked_fill(1 - (values > 0), 5).tolist() == [5, 2]
    assert values.multinomial().tolist() == [1]
    assert torch.tensor([values[0], values[1]]).tolist() == np.array([values[0], values[1]]).tolist() == [0, 2]
    assert torch.distributions.Normal(1.0, 0.0).sample() == 1


def test_gradients_are_zeroed_and_not_dropped():
    layer = torch.nn.Linear(1, 1)
    layer(torch.ones(1)).backward()
    layer.zero_grad()
    assert layer.bias.grad.tolist() == [0]


def test_weights_from_a_gpu_load_where_there_is_none(monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    torch.save(torch.ones(2), file := io.BytesIO())
    assert torch.load(io.BytesIO(file.getvalue())).tolist() == [1, 1]
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cuda:0").tolist() == [1, 1]


def test_what_is_put_on_an_absent_gpu_stays_on_the_cpu():
    if torch.cuda.is_available():
        pytest.skip("There is a GPU.")
    torch.cuda.set_device(0)
    layer = torch.nn.Linear(2, 1).cuda().to(torch.device("cuda:0"))
    inputs = torch.ones(2, device="cuda") + torch.cuda.FloatTensor([1, 2]).cuda()
    layer(inputs).backward()
    assert layer.weight.grad.tolist() == [[2, 3]] and inputs.to("cuda", torch.int64).dtype is torch.int64
    assert torch.ones(1).to("meta").is_meta


class Agent(torch.nn.Sequential):
    pass


def test_a_whole_network_loads_but_no_function_that_a_file_names_is_called(tmp_path):
    from baselines.common.running_mean_std import RunningMeanStd

    class Makes:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save([agent := Agent(torch.nn.Linear(1, 1)), RunningMeanStd(shape=(2,))], "agent.pt")
    loaded, statistics = torch.load("agent.pt")
    assert loaded[0].bias == agent[0].bias and np.array_equal(statistics.var, [1, 1])
    torch.save([agent, Makes()], "code.pt")
    for path, options in (("agent.pt", {"weights_only": True}), ("code.pt", {})):
        with pytest.raises(pickle.UnpicklingError):
            torch.load(path, **options)
    assert not (tmp_path / "ran").exists()


def test_a_graph_outlasts_an_optimisers_step():
    weight = torch.ones(1, requires_grad=True)
    optimizer, square = torch.optim.SGD([weight], lr=0.25), weight * weight
    for _ in range(2):
        optimizer.zero_grad()
        square.backward(retain_graph=True)
        optimizer.step()
    assert weight.item() == 0.25  # The second gradient is that at the new weight, 0.5.
