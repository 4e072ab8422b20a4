"""The reference against the ONNX project's node cases. Its recurrent cases mostly have constant weights, so they do not
prove the order of the gates; the frameworks do.
"""

import inspect
import warnings
from collections import Counter

import numpy as np
import pytest
from onnx_nodes import TRANSLATORS, NoSuchOption

onnx = pytest.importorskip("onnx")


def _cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    return [c for c in cases if len(c.model.graph.node) == 1 and c.model.graph.node[0].op_type in TRANSLATORS]


def _array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def _check(case, node):
    given, wanted = (iter(map(_array, values)) for values in case.data_sets[0])
    inputs = [next(given) if name else None for name in node.input]
    values = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    attributes = {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}
    translate = TRANSLATORS[node.op_type]
    try:
        inspect.signature(translate).bind(*inputs, **attributes)
    except TypeError as error:
        raise NoSuchOption(str(error)) from error
    results = translate(*inputs, **attributes)
    # Outputs beyond the reference's, such as the indices of a pool, are not compared.
    pairs = [
        (ours, next(wanted))
        for name, ours in zip(node.output, results if isinstance(results, tuple) else [results], strict=False)
        if name
    ]
    assert pairs
    for ours, theirs in pairs:
        # ONNX computed these in their own dtype.
        slack = {"float16": 2e-3, "bfloat16": 2e-2}.get(theirs.dtype.name, 1e-5)
        theirs = theirs.astype(np.float64)
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(
            ours.astype(np.float64), theirs, rtol=case.rtol, atol=slack * scale, err_msg=case.name, strict=True
        )


def test_reference_passes_every_node_case_that_it_has_the_options_for(capsys):
    run, skipped = Counter(), Counter()
    for case in _cases():
        node = case.model.graph.node[0]
        try:
            _check(case, node)
            run[node.op_type] += 1
        except NoSuchOption:
            skipped[node.op_type] += 1
    with capsys.disabled():
        print(f"\nONNX node cases: {run.total()} run, {skipped.total()} skipped for options that the reference lacks")
    assert run.keys() == TRANSLATORS.keys()
