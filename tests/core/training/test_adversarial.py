import torch

from casescope.training.network import pushed_uphill


def test_vectors_move_along_their_gradient_and_come_back():
    vectors = torch.tensor([[1.0, 1.0], [2.0, 2.0]], requires_grad=True)
    (3 * vectors[0, 0] - 4 * vectors[1, 1]).backward()
    with pushed_uphill(vectors, 10):
        assert torch.allclose(vectors, torch.tensor([[7.0, 1.0], [2.0, -6.0]]))
    assert vectors.tolist() == [[1, 1], [2, 2]]


def test_a_batch_with_no_gradient_moves_nothing():
    vectors = torch.ones(2, 2, requires_grad=True)
    (0 * vectors.sum()).backward()
    with pushed_uphill(vectors, 10):
        assert vectors.tolist() == [[1, 1], [1, 1]]
