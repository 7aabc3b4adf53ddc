import pytest
from legacy.migrating import migrate


def test_reductions_can_still_be_concatenated():
    migrate("""
        def terms(w, criterion):
            sums = []
            for row in range(2):
                sums.append(w[row].sum())
            mixed = torch.cat([w.mean(), Variable(torch.ones(2))], 0)
            return torch.cat(sums), mixed, torch.cat([criterion(w, w.detach()) for _ in range(3)])
    """).run("assert [t.shape for t in terms(torch.ones(2, 3), nn.MSELoss())] == [(2,), (3,), (3,)]")


def test_a_one_element_gradient_keeps_its_sign():
    migrate("""
        def push(w, critic):
            minus = torch.FloatTensor([1]) * -1
            w.sum().backward(minus)
            out = critic(w).squeeze()
            out.backward(minus)
    """).run("w = torch.ones(2, requires_grad=True); push(w, torch.sum); assert w.grad.tolist() == [-2, -2]")


def test_a_loss_takes_a_one_element_term():
    migrate("""
        def total(w):
            loss = w.sum()
            loss -= Variable(torch.ones(1)) + 1
            return loss.data[0]
    """).run("assert total(torch.ones(5)) == 3")


@pytest.mark.parametrize("loss", ["nn.MSELoss()", "F.l1_loss", "nn.BCELoss()", "F.binary_cross_entropy"])
def test_a_column_is_paired_with_a_vector(loss):
    migrate(f"""
        class Net(nn.Module):
            def __init__(self):
                super(Net, self).__init__()
                self.head = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())
                self.criterion = {loss}

            def forward(self, x, y):
                return self.criterion(self.head(x), y)
    """).run(f"""
        net, x, y = Net(), torch.randn(4, 2), torch.rand(4)
        assert torch.equal(net(x, y), {loss}(net.head(x)[:, 0], y))
    """)


def test_gathered_values_are_paired_with_their_targets():
    migrate("""
        def error(scores, actions, targets):
            taken = scores.gather(1, actions)
            return F.l1_loss(taken, targets)
    """).run("assert error(torch.eye(2), torch.tensor([[0], [0]]), torch.tensor([1.0, 0.0])) == 0")


def test_losses_of_unknown_ranks_are_listed_and_broadcasting_in_0_4_stays():
    assert migrate("def f(a, b):\n    return F.mse_loss(a, b)").listed == {"legacy-loss-shapes"}
    assert not migrate("def f(a, b):\n    return F.mse_loss(a.view(-1, 1), b.view(-1))", "0.4").rewritten


def test_an_empty_selection_is_recognised():
    result = migrate("""
        def count(x, other):
            picked = x[x.gt(0)]
            found = torch.nonzero(x.view(-1) > 0).squeeze()
            return picked.dim() == 0, len(found.size()) > 0 and found.size(0), other.dim() == 0
    """)
    result.run("""
        assert count(torch.zeros(2), torch.tensor(1)) == (True, False, True)
        assert count(torch.tensor([0.0, 1.0]), torch.ones(1)) == (False, 1, False)
    """)
    assert result.listed == {"legacy-empty-test"}


def test_resizing_data_resizes_the_owner_whether_or_not_it_learns():
    migrate("""
        def load(v, data):
            v.data.resize_(data.size()).copy_(data)

        def turn(layer):
            layer.weight.data.t_()

        holder = Variable(torch.zeros(4))
        load(holder, torch.ones(2))
    """).run("layer = nn.Linear(2, 3); turn(layer); assert holder.tolist() == [1, 1] and layer.weight.shape == (2, 3)")


def test_a_view_after_a_transpose_runs_and_one_that_is_written_to_is_listed():
    result = migrate("""
        def flatten(t):
            return (t * 2).view(-1)

        def use(x):
            turned = x.t().clone()
            alias = turned.view(2, 3)
            alias[0] = 0

        flat = flatten(torch.ones(2, 3).t())
    """)
    result.run("assert flat.shape == (6,)")
    assert result.listed == {"legacy-view"} and "turned.view(2, 3)" in result.text


def test_a_flat_copy_fills_in_order():
    migrate("""
        def fill(m):
            values = torch.Tensor(np.arange(m.weight.data.numel()))
            m.weight.data.copy_(values)
    """).run("m = nn.Linear(2, 2); fill(m); assert m.weight.tolist() == [[0, 1], [2, 3]]")
