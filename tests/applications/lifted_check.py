"""A PyTorch whose own kernels are lifted, against its CPU code: lifted_check.py SUBJECT.

start: three steps of ResNet-18, timed from the import.   train: two networks, also in half.
vision: torchvision's operations.   speed: larger steps, with a digest of the weights.
extension LIBRARY: lifted_extension.cu.
operations CLAIMS: its own list. Workers that are given one folder share the work.
"""

import time

STARTED = time.time()
import copy  # noqa: E402
import hashlib  # noqa: E402
import sys  # noqa: E402

import torch  # noqa: E402
from torch import nn  # noqa: E402

torch.backends.cudnn.allow_tf32 = False


def normalized(inputs, outputs, size, stride=1):
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return [layer, nn.BatchNorm2d(outputs)]


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        first = normalized(inputs, outputs, 3, stride)
        self.main = nn.Sequential(*first, nn.ReLU(True), *normalized(outputs, outputs, 3))
        self.skip = nn.Sequential(*(normalized(inputs, outputs, 1, 2) if stride > 1 else []))

    def forward(self, x):
        return (self.main(x) + self.skip(x)).relu_()


def resnet18():
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    layers = [*normalized(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    layers += [Block(widths[i], widths[i + 1]) for i in range(8)]
    network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 100))
    return network, torch.randn(16, 3, 96, 96), torch.randint(100, (16,))


def transformer(width=256, length=48, batch=8):
    layers = [nn.TransformerEncoderLayer(width, 8, 4 * width, 0, "gelu") for _ in range(2)]
    network = nn.Sequential(nn.Embedding(1000, width), *layers, nn.Linear(width, 1000))
    words = torch.randint(1000, (length, batch))
    return nn.Sequential(network, nn.Flatten(0, 1)), words, words.flatten().roll(1)


def steps(network, inputs, labels, count, is_mixed=False):
    """Yields each loss. The network lies on the device of the inputs."""
    # At ten times this rate, the CPU's own third loss is off by 1e-4 from that in double.
    optimizer = torch.optim.SGD(network.parameters(), 1e-4, 0.9)
    scaler = torch.cuda.amp.GradScaler(init_scale=1024, enabled=is_mixed)
    for _ in range(count):
        optimizer.zero_grad()
        with torch.cuda.amp.autocast(enabled=is_mixed):
            loss = nn.functional.cross_entropy(network(inputs), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        yield loss.item()


def on(device, work):
    return [copy.deepcopy(each).to(device) for each in work]


def judge(name, error, limit):
    print(f"{torch.__version__} {name}: off by {error:.1e}", flush=True)
    return error <= limit


def start():
    losses = list(steps(*on("cuda", resnet18()), 3))
    with open("/proc/self/statm") as pages:
        resident = int(pages.read().split()[1]) * 4096 >> 20
    print(f"{torch.__version__}: three steps {time.time() - STARTED:.1f} s, {resident} MiB")
    return losses[2] < losses[0]


def train():
    outcomes = []
    for make in resnet18, transformer:
        torch.manual_seed(0)
        work = make()
        right = torch.tensor(list(steps(*on("cpu", work), 3)))
        for is_mixed, limit in (False, 1e-4), (True, 2e-2):
            found = torch.tensor(list(steps(*on("cuda", work), 3, is_mixed)))
            name = make.__name__ + (" mixed" if is_mixed else "")
            outcomes.append(judge(name, (found - right).abs().max().item(), limit))
    return all(outcomes)


def vision():
    from torchvision import ops

    torch.manual_seed(0)
    corners = torch.rand(3000, 2) * 50
    boxes = torch.cat([corners, corners + 1 + torch.rand(3000, 2) * 12], 1)
    scores, image = torch.rand(3000), torch.randn(1, 16, 64, 64)
    kept, pooled, gradients = [], [], []
    for device in "cpu", "cuda":
        kept.append(ops.nms(boxes.to(device), scores.to(device), 0.4).tolist())
        x = image.detach().to(device).requires_grad_()
        pooled.append(ops.roi_align(x, [boxes[:200].to(device)], 7).cpu())
        pooled[-1].square().sum().backward()
        gradients.append(x.grad.cpu())
    outcomes = [judge(f"nms, of {len(kept[0])} boxes", float(kept[0] != kept[1]), 0)]
    for name, (right, found) in ("roi_align", pooled), ("its gradient", gradients):
        outcomes.append(judge(name, ((found - right).norm() / right.norm()).item(), 1e-5))
    return all(outcomes)


def extension(library):
    torch.ops.load_library(library)
    rows = torch.randint(-99, 99, (500, 256)).float()
    error = (torch.ops.lifted.running_sums(rows.cuda()).cpu() - rows.cumsum(1)).abs().max().item()
    # PyTorch's own kernels fit, so it must be shown the truth.
    capability = "sm_{}{}".format(*torch.cuda.get_device_capability())
    return judge(f"extension on {capability}", error, 0) and capability != "sm_75"


def speed():
    import torchvision

    # PyTorch would choose these by the capability.
    torch.backends.cudnn.deterministic = True
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch.backends.cuda.enable_flash_sdp(False)
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.manual_seed(0)
    resnet50 = torchvision.models.resnet50(), torch.randn(64, 3, 224, 224), torch.arange(64)
    for name, work in ("ResNet-50", resnet50), ("transformer", transformer(1024, 128, 64)):
        network, *data = on("cuda", work)
        times = [time.time() for _ in steps(network, *data, 14, name == "transformer")]
        best = min(times[i + 1] - times[i] for i in range(13))
        weights = b"".join(each.detach().cpu().numpy().tobytes() for each in network.parameters())
        print(f"{name}: {1000 * best:.2f} ms, weights {hashlib.sha1(weights).hexdigest()[:12]}")
    return True


def operations(claims):
    import lifted_operations

    return lifted_operations.check_all(claims)


sys.exit(0 if globals()[sys.argv[1]](*sys.argv[2:]) else 1)
