"""Internal: the commands that use a trained VAE. Each returns what `--json` prints, and a text for people."""

import argparse
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from baselines_repro import run
from baselines_repro.commands.episodes import policy_file
from baselines_repro.core import settings as check
from baselines_repro.core.envs import catalogue, video
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.seeding import check_seed, set_global_seeds
from baselines_repro.plotting.output import check_output
from gail.vae import adversarial, drawing, humanoid, model, playing, scoring, servo_humanoid
from gail.vae.clips import Clip, StateDataset

Report = tuple[dict[str, Any], str]
_MEANINGS = {
    "next_state_mse": "the decoder's mean",
    "repeat_state_mse": "predicting no change",
    "shuffled_state_mse": "the decoder, given other clips' embeddings",
}


def _open(args: argparse.Namespace) -> tuple[model.TrajectoryVAE, StateDataset]:
    vae = model.load(args.file)
    dataset = adversarial.clips_for(vae, args.mocap or args.expert_path, args.mocap is not None, quiet=True)
    for note in dataset.notes():
        print(note)
    return vae, dataset


def evaluate(args: argparse.Namespace) -> Report:
    result = scoring.evaluate(*_open(args))
    scores = {name: value for name, value in result.items() if isinstance(value, float)}
    lines = [f"{name:<26} {value:<10.4g} {_MEANINGS.get(name, '')}".rstrip() for name, value in scores.items()]
    return result, "\n".join([f"Over {result['steps']} steps of {len(result['clips'])} clips:", *lines])


def embed(args: argparse.Namespace) -> Report:
    check_output(args.out, ())
    vae, dataset = _open(args)
    embeddings = drawing.write_embeddings(vae.encoder, dataset.clips, args.out)
    by_name = {clip.name: z.tolist() for clip, z in zip(dataset.clips, embeddings, strict=True)}
    return {"embeddings": by_name, "skipped": dataset.skipped}, f"Wrote {args.out}"


def imitate(args: argparse.Namespace, others: Sequence[str]) -> None:
    """`others` are flags of `run`, which has the last word."""
    timestep = model.read(args.file)["units"]["control_timestep"]
    flags = ["--alg=gail", f"--vae_path={args.file}", f"--expert_path={args.mocap or args.expert_path}"]
    if args.env is None and args.mocap is None:
        raise UsageError("Demonstrations do not record their task. Name it with --env.")
    if args.mocap is not None and not adversarial.is_motion_capture(args.mocap):
        raise UsageError(f"{args.mocap} is not a folder of .amc files. Give --mocap one.")
    env, kwargs = args.env or servo_humanoid.ENV_ID, args.env_kwargs or {}
    if env == humanoid.ENV_ID and timestep:
        kwargs = {"control_timestep": timestep} | kwargs
    typed = {word.partition("=")[0] for word in others}
    if env == servo_humanoid.ENV_ID and args.mocap is not None and "--config" not in typed:
        flags += [] if "--generator" in typed else ["--generator=ppo"]
        flags += [] if typed & {"--pretrained", "--load_path"} else ["--pretrained=True"]
    flags += [f"--env={env}", *[f"--env_kwargs={kwargs}"] * bool(kwargs), *(f"--wrapper={own}" for own in args.wrapper)]
    run.main([*flags, *others])


def play(args: argparse.Namespace) -> Report:
    episodes, seed = check.count("--episodes", args.episodes, most=1e9), check_seed(args.seed)
    vae, dataset = _open(args)
    clips = {clip.name: clip for clip in dataset.clips}
    if args.clip is not None:
        named = [name for name in clips if args.clip.lower() in (name.lower(), name.lower().removesuffix(".amc"))]
        if not named:
            raise UsageError(f"There is no clip called {args.clip!r}. {suggestion(args.clip, clips):.300}")
        clips = {named[0]: clips[named[0]]}
    set_global_seeds(seed)
    task = {"env_id": args.env and catalogue.current_id(args.env, print), "env_kwargs": args.env_kwargs}
    player = playing.Player(vae, policy_file(args.policy), seed, args.stochastic, **task, wrappers=args.wrapper)
    played = {name: [player.episode(clip) for _ in range(episodes)] for name, clip in clips.items()}
    if args.video and dataset.control_timestep:
        video.check_can_render("dm_control")
        player.film(next(iter(clips.values())), dataset.control_timestep, args.video)
        print(f"Wrote {args.video}")

    def summary(rows: list[playing.Outcome], shown: Iterable[Clip]) -> dict[str, float]:
        score, length, ended, metres = np.mean(rows, axis=0).tolist()
        found = {"mean_return": score, "mean_length": length}
        if dataset.control_timestep is None:
            return found
        seconds = length * player.seconds_a_step
        of_clips = float(np.mean([clip.states[:, humanoid.FORWARD_SPEED].mean() for clip in shown]))
        return found | {
            "seconds_to_fall": seconds,
            "fall_rate": ended,
            "speed": metres / seconds,
            "clip_speed": of_clips,
        }

    def line(name: str, own: dict[str, float]) -> str:
        if "fall_rate" in own:
            return (
                f"{name}: {own['seconds_to_fall']:.2f} s on its feet, and {own['fall_rate']:.0%} of episodes fell. "
                f"It went forward at {own['speed']:.2f} m/s, and the motion capture at {own['clip_speed']:.2f}."
            )
        return f"{name}: mean return {own['mean_return']:.2f} in {own['mean_length']:.0f} steps"

    by_clip = {name: summary(own, [clips[name]]) for name, own in played.items()}
    overall = summary([row for own in played.values() for row in own], clips.values())
    lines = [line(*pair) for pair in (*by_clip.items(), (f"All {episodes * len(clips)} episodes", overall))]
    return {**overall, "clips": by_clip, "skipped": dataset.skipped}, "\n".join(lines)
