"""The three layers of settings, and which of them has the say: arguments, variables, then config.toml."""

from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from kimisearch._exceptions import ConfigurationError
from kimisearch._providers import KIMI
from kimisearch._providers.base import Setup
from kimisearch._settings.config import Config, variable
from kimisearch._settings.options import Invalid, Options, parse

_VARIABLES = {name: f"KIMISEARCH_{name.upper()}" for name in Options.model_fields if name != "headers"}
_OF_ONE_SERVICE = {"region", "base_url", "headers", "rate_limit"}


class Setting(NamedTuple):
    value: Any
    source: str = ""
    """Where it came from, or nothing for a default."""


Layer = dict[str, Setting]


class Layers(NamedTuple):
    arguments: Layer
    environment: Layer
    file: Layer

    @classmethod
    def read(cls, arguments: Mapping[str, object], config: Config, path: Path) -> Self:
        variables = {option: variable(name) or None for option, name in _VARIABLES.items()}
        return cls(
            checked(arguments, {option: f"the {option} argument" for option in arguments}),
            checked(variables, _VARIABLES),
            {option: Setting(value, f"{option} in {path}") for option, value in config if value is not None},
        )

    def get(self, option: str, default: object = None) -> Setting:
        return ChainMap(*self).get(option, Setting(default))

    def address(self, setup: Setup) -> Setting:
        """The address from the first layer that has a base_url or a region."""
        for layer in self:
            if "base_url" in layer:
                return layer["base_url"]
            if "region" in layer and setup.regions:
                region, source = layer["region"]
                if region not in setup.regions:
                    raise ConfigurationError(f"{setup.name} has no region {region}, which {source} names.")
                return Setting(setup.regions[region], source)
        return Setting("")

    def for_service(self, setup: Setup, address_variable: str = "") -> "Layers":
        """The layers with the service's own address variables, less what was meant for another service.

        A Kimi gateway in config.toml must not get a Brave fallback's key, nor another address its headers.
        `address_variable` is one that goes with the key, and comes before the service's own.
        """
        named_in_file = self.file.get("provider")
        environment = _part_for(setup, self.environment, self.environment.get("provider", named_in_file))
        file = _part_for(setup, self.file, named_in_file)
        for name in (address_variable, *setup.address_variables):
            if name and variable(name) and "base_url" not in environment:
                environment |= checked({"base_url": variable(name)}, {"base_url": name})
        layers = Layers(self.arguments, environment, file)
        if "base_url" in file and file["base_url"].value != layers.address(setup).value:
            file.pop("headers", None)
        return layers


def checked(values: Mapping[str, object], sources: Mapping[str, str]) -> Layer:
    """The options that are given, or an error that names the source of a bad one."""
    try:
        options = parse(Options, values)
    except Invalid as invalid:
        source = sources[invalid.path[0]]
        raise ConfigurationError(f"{source[0].upper()}{source[1:]} {invalid.problem}.") from None
    return {option: Setting(value, sources[option]) for option, value in options if value is not None}


def _part_for(setup: Setup, layer: Layer, named: Setting | None) -> Layer:
    """A layer that names no provider is about Kimi."""
    is_for_it = named.value == setup.name if named else setup in KIMI
    return {option: one for option, one in layer.items() if is_for_it or option not in _OF_ONE_SERVICE}
