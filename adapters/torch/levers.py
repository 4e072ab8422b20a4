"""What makes PyTorch faster, in the order in which it is tried."""

from refbench.adapters.lever import Lever

_OTHER = "refbench.adapters.torch.formulations"

LEVERS = (
    Lever(
        "fused_optimizer",
        "Pass fused=True to the optimizer.",
        entries={name: f"{_OTHER}:{name}" for name in ("sgd", "adam", "adamw", "adagrad")},
    ),
    Lever(
        "channels_first",
        "Keep images in torch.contiguous_format, and not in torch.channels_last.",
        entries={"conv2d": f"{_OTHER}:conv2d"},
    ),
    Lever(
        "pointwise_convolution",
        "Compute a dense layer as a 1 by 1 convolution, which oneDNN takes, and not MKL.",
        entries={"dense": f"{_OTHER}:dense"},
        device="cpu",
        quoted=True,
    ),
    Lever(
        "no_attention_weights",
        "Pass need_weights=False to nn.MultiheadAttention.",
        entries={"multi_head_attention": f"{_OTHER}:multi_head_attention"},
    ),
    Lever("compile", "f = torch.compile(f, fullgraph=True, dynamic=False)", "function optimizer", mode="compile"),
    Lever(
        "whole_step",
        "step = torch.compile(torch.func.grad_and_value(loss), fullgraph=True, dynamic=False)\n"
        "Call it under torch.no_grad(), and assign its gradients to the weights' .grad before optimizer.step().",
        "network",
        mode="compile",
        trainer={"whole_step": True},
    ),
    Lever(
        "cuda_graphs",
        'Pass mode="reduce-overhead" to torch.compile, and clone the results that must outlive the next call.',
        "function network",
        mode="reduce-overhead",
        trainer={"whole_step": True},
        device="cuda",
    ),
)
