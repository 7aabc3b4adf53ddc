"""`Variable` and `volatile`: who learns, and who does not."""

import pytest
from legacy.migrating import migrate

NETS = "a, b, x = nn.Linear(2, 2), nn.Linear(2, 2), torch.ones(1, 2)\n"


def test_a_wrapper_that_asks_for_a_gradient_makes_a_new_leaf():
    migrate("""
        base = torch.ones(2)
        leaf = Variable(base, requires_grad=True)
        late = Variable(base)
        late.requires_grad = True
    """).run("assert leaf.is_leaf and leaf.requires_grad and late.requires_grad and not base.requires_grad")


def test_a_wrapper_that_is_written_to_does_not_draw_its_source_into_the_graph():
    migrate("""
        blank = torch.zeros(2)
        def fill(out, w):
            out += w
            return out
        def use(w):
            return fill(Variable(blank), w)
    """).run("assert use(torch.ones(2, requires_grad=True)).requires_grad and not blank.requires_grad")


def test_a_write_through_rewrapped_data_stays_unseen():
    migrate("""
        def f(w):
            y = w.exp()
            copy = Variable(y.data)
            copy.clamp_(max=100)
            return y
    """).run("f(torch.ones(2, requires_grad=True)).sum().backward()")


def test_wrapping_only_plain_tensors_does_not_cut_a_variable_off():
    migrate("""
        def wrap(x):
            if torch.is_tensor(x):
                x = Variable(x)
            return x
        def wrap_too(x):
            return x if isinstance(x, Variable) else Variable(x)
    """).run("w = torch.ones(1, requires_grad=True); assert wrap(w).requires_grad and wrap_too(w).requires_grad")


def test_the_import_stays_for_a_star_import():
    result = migrate(
        "from common import *\ny = Variable(torch.ones(1))\nz = Variable", common="x = Variable(torch.ones(1))"
    )
    assert "Variable" in result.texts["common.py"]
    assert "Variable" not in migrate("x = Variable(torch.ones(1))").text


def test_type_tests_hold_again():
    migrate("""
        def kinds(x):
            return type(x) is Variable, type(x) != torch.LongTensor, type(x) in (torch.FloatTensor, torch.LongTensor)
        def like(x):
            return type(x.data)(2).zero_()
    """).run("x = torch.tensor([1]); assert kinds(x) == (True, False, True) and like(x).dtype == torch.long")


def test_a_choice_between_tensor_and_variable_is_listed():
    result = migrate("def f(x):\n    if isinstance(x, Variable):\n        return x * 2\n    return x")
    assert result.listed == {"legacy-type-test"}


def test_volatility_is_scoped_in_the_caller_of_a_helper():
    migrate(
        """
        from data import batch

        def evaluate(net, x):
            data, size = batch(x, evaluation=True)
            return net(data)

        def train(net, x):
            data, size = batch(x)
            return net(data)

        def either(net, x, training):
            data, size = batch(x, not training)
            return net(data)
        """,
        data="def batch(x, evaluation=False):\n    return Variable(x, volatile=evaluation), len(x)",
    ).run(
        NETS + "results = evaluate(a, x), train(a, x), either(a, x, 0), either(a, x, 1)\n"
        "assert [result.requires_grad for result in results] == [False, True, False, True]"
    )


@pytest.mark.parametrize(
    "wrapping",
    [
        "v = Variable(x, volatile=not train)",
        "v = Variable(x) if train else Variable(x, volatile=True)",
        "if train: v = Variable(x)\n                else: v = Variable(x, volatile=True)",
        "v = Variable(x)\n                v.volatile = not train",
    ],
)
def test_one_loop_that_trains_or_evaluates(wrapping):
    migrate(f"""
        def epoch(net, batches, train):
            for x in batches:
                {wrapping}
                loss = net(v).sum()
                if train:
                    loss.backward()
            return loss
    """).run(NETS + "assert not epoch(a, [x], False).requires_grad and epoch(a, [x], True).requires_grad")


def test_a_target_network_is_frozen_and_the_other_learns():
    migrate("""
        def learn(online, target, x):
            state, following = Variable(x), Variable(x, volatile=True)
            value = online(state).sum(1)
            best = Variable(torch.zeros(1))
            best[:1] = target(following).max(1)[0]
            best.volatile = False
            F.mse_loss(value, best * 0.9).backward()
    """).run(NETS + "learn(a, b, x); assert a.weight.grad is not None and b.weight.grad is None")


@pytest.mark.parametrize(
    "body",
    [
        "return critic(Variable(generator(noise).data)).sum()",
        "fake, real = generator(noise), critic(Variable(x)); return real.sum()",
        "generator(noise)\n            real = critic(Variable(x))\n"
        "            more = generator(noise)\n            return real.sum()",
        "return match(critic(Variable(x)), noise)",
        "return generator.match(critic(Variable(x)), noise)",
    ],
)
def test_training_beside_a_volatile_value_still_learns(body):
    migrate(f"""
        def match(predicted, anchors):
            return (predicted - Variable(anchors.data)).sum()

        def step(critic, generator, x):
            noise = Variable(x, volatile=True)
            {body}
    """).run(NETS + "b.match = match; step(a, b, x).backward(); assert a.weight.grad is not None")


def test_a_callee_that_trains_is_not_wrapped():
    migrate("""
        def update(net, x, anchors):
            (net(Variable(x)) * Variable(anchors.data)).sum().backward()

        def step(net, x):
            update(net, x, Variable(x, volatile=True))
    """).run(NETS + "step(a, x); assert a.weight.grad is not None")


def test_volatility_through_attributes_of_one_method():
    migrate("""
        class Model:
            def __init__(self, net):
                self.net = net
            def forward(self, x):
                self.real = Variable(x)
                self.fake = self.net(self.real)
            def test(self, x):
                self.real = Variable(x, volatile=True)
                self.fake = self.net.forward(self.real)
    """).run(
        NETS + "m = Model(a); m.test(x); assert not m.fake.requires_grad; m.forward(x); assert m.fake.requires_grad"
    )


def test_a_generator_is_not_suspended_inside_no_grad():
    migrate("""
        def outputs(net, batches):
            for x in batches:
                y = net(Variable(x, volatile=True))
                yield y
    """).run(NETS + "for y in outputs(a, [x]):\n    assert torch.is_grad_enabled() and not y.requires_grad")


def test_wrapping_keeps_the_text_of_strings():
    migrate('''
        def show(net, x):
            y = net(Variable(x, volatile=True))
            note = """two
        lines"""
            z = net(y)
            return note, z
    ''').run(NETS + "note, z = show(a, x); assert note == 'two\\nlines' and not z.requires_grad")


def test_reading_the_flag_asks_for_the_mode():
    migrate("def f(x):\n    return x.data.sum() if x.volatile else None").run("""
        assert f(torch.ones(2)) is None
        with torch.no_grad():
            assert f(torch.ones(2)) == 2
    """)


def test_a_volatile_value_that_escapes_is_listed():
    assert migrate("def wrap(x):\n    return Variable(x, volatile=True)").listed == {"legacy-volatile"}


def test_in_0_4_the_flag_did_nothing():
    result = migrate("def f(net, x):\n    return net(Variable(x, volatile=True))", "0.4")
    result.run(NETS + "assert f(a, x).requires_grad")


def test_a_statement_that_only_wraps_goes():
    result = migrate("x, y = torch.ones(1), torch.ones(1)\nx, y = Variable(x), Variable(y)\n")
    assert result.text.endswith("import Function\nx, y = torch.ones(1), torch.ones(1)\n")


@pytest.mark.parametrize("training", ["agent.update(x)", "agent.train()", "improve(agent, x)", "y = improve(agent, x)"])
def test_unseen_training_between_volatile_statements_stays_outside(training):
    migrate(f"""
        def improve(agent, x):
            return float(agent.update(x))

        def play(policy, agent, x):
            for _ in range(2):
                first = policy(Variable(x, volatile=True))
                {training}
                second = policy(first)
            return second
    """).run("""
        class Agent:
            def update(self, x=None):
                assert torch.is_grad_enabled()
                return 0
            train = update
        assert not play(nn.Linear(1, 1), Agent(), torch.ones(1)).requires_grad
    """)
