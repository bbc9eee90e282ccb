from minitransformer.cli.options import Device


def doctor(device: Device = "auto") -> None:
    """Report the installation and, on a GPU, check every kernel against its reference anew."""
    from minitransformer.doctor import examine

    for line in examine(device):
        print(line, flush=True)
