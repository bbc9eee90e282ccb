"""Which stepper suits a device."""

from minitransformer.kernels.cpu.threads import Team, core_count
from minitransformer.kernels.devices import Device
from minitransformer.messages import UserError
from minitransformer.nn import Transformer
from minitransformer.pieces import Table
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel.threads import ShardedStepper, can_be_replicated, shard_count
from minitransformer.training.step import Stepper


def choose_stepper(
    model: Transformer, settings: Settings, seed: int, device: Device, table: Table
) -> Stepper:
    if device.name == "cuda":
        from minitransformer.training.gpu.stepper import GpuStepper

        return GpuStepper(model, settings, seed, device, table)
    if settings.precision not in ("auto", "float32"):
        raise UserError(f"precision={settings.precision} needs a GPU; the CPU trains in float32.")
    cores = settings.threads or core_count()
    if (shards := shard_count(model, settings, cores)) > 1 and can_be_replicated(model):
        return ShardedStepper(model, settings, seed, device, table, Team(shards, cores))
    return Stepper(model, settings, seed, device, table)
