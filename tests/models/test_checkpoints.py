"""Quantisation settings, and the files beside a config.json."""

import json

import pytest

from advisor.catalog.models.lookup import find_model
from advisor.domain.base import InputError

AWQ = {"quant_method": "awq", "bits": 4, "group_size": 128}
INDEX = "model.safetensors.index.json"


@pytest.fixture
def small(llama):
    """2 x 4,096 embedding + 2 x (16,384 attention + 24,576 MLP + 128 norms) + 64 = 90,432 parameters."""
    sizes = {"hidden_size": 64, "intermediate_size": 128, "vocab_size": 64}
    return llama | sizes | {"num_hidden_layers": 2, "num_attention_heads": 8}


def compressed_tensors(weights, **settings):
    groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
    return {"quant_method": "compressed-tensors", "config_groups": groups, **settings}


@pytest.mark.parametrize(
    ("settings", "precision", "attention_bits"),
    [
        (AWQ, "int4", None),
        ({"quant_method": "gptq", "bits": 4, "group_size": 32}, "int4", 4.625),
        ({"quant_method": "gptq", "bits": 8, "group_size": -1}, "int8", None),
        ({"quant_method": "gptq", "bits": 4, "dynamic": {"-:.*attn.*": {}}}, "int4", 16),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "int4", 4.5),
        ({"quant_method": "fp8", "modules_to_not_convert": ["model.layers.*.self_attn"]}, "fp8", 16),
        ({"quant_method": "fp8", "ignored_layers": ["model.layers.1"]}, "fp8", 8 + 8 / 32),
        ({"quant_method": "fp8", "ignored_layers": ["vision.layers.0.self_attn.o_proj"]}, "fp8", None),
        (compressed_tensors({"type": "float", "num_bits": 8}, ignore=["lm_head"]), "fp8", None),
        (compressed_tensors({"type": "float", "num_bits": 4, "group_size": 16}), "fp4", None),
        (compressed_tensors({"type": "int", "num_bits": 8}, ignore=["re:.*self_attn"]), "int8", 16),
    ],
)
def test_quantisation_settings(load, llama, settings, precision, attention_bits):
    model = load(llama | {"quantization_config": settings})
    assert (model.precision, model.checkpoint_bits.get("attention")) == (precision, attention_bits)


def test_a_bad_skip_pattern_is_named(load, llama):
    with pytest.raises(InputError, match="regular expression"):
        load(llama | {"quantization_config": AWQ | {"ignore": ["re:("]}})


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (r"re:(?:(.|..|[a-z._0-9])+)+\1\1\d{3}", "to match; simplify them"),
        ("re:((a{1000}){1000}){1000}", "100,000 characters"),
        ("re:" + "(" * 22 + "a" + ")+" * 22, "100,000 characters"),
        ("re:(?x:a{ 999 999 })", "flag x"),
        ("re:(?R)", "bad regular expression"),
        ("*a" * 60_000, "100,000 characters"),
    ],
    ids=range(6),
)
def test_a_pattern_that_would_stall_the_parser_is_named(load, llama, monkeypatch, name, words):
    monkeypatch.setattr("advisor.catalog.models.quantization.MATCHING_S", 0.2)
    with pytest.raises(InputError, match=f"quantization_config: .*{words}"):
        load(llama | {"quantization_config": AWQ | {"ignore": [name]}})


@pytest.mark.parametrize(
    "names", [["re:(?!.*mlp)"], [*(f"layers.{n}.self_attn" for n in range(50_000))]], ids=len
)
def test_a_lookahead_and_a_long_list_of_modules_are_read(load, llama, names):
    model = load(llama | {"quantization_config": AWQ | {"ignore": names}})
    assert model.checkpoint_bits["attention"] == 16 and model.checkpoint_bits.get("dense", 4) < 5


def test_modelopt_keeps_its_settings_in_another_file(load, llama, tmp_path):
    settings = {"quant_algo": "NVFP4", "exclude_modules": ["model.layers.*.self_attn*"]}
    (tmp_path / "hf_quant_config.json").write_text(json.dumps({"quantization": settings}))
    model = load(llama)
    assert (model.precision, model.checkpoint_bits) == ("fp4", {"attention": 16})


def test_packed_element_counts_are_not_discounted_again(load, llama, tmp_path):
    metadata = {"total_parameters": 7_839_289_360, "total_size": 25_100_000_000}
    (tmp_path / INDEX).write_text(json.dumps({"metadata": metadata}))
    model = load(llama | {"num_hidden_layers": 160, "quantization_config": AWQ})
    assert model.weight_bytes == {"int4": 25_100_000_000}


def test_an_index_copied_from_the_16_bit_original_is_ignored(load, llama, tmp_path):
    (tmp_path / INDEX).write_text(json.dumps({"metadata": {"total_size": 2 * 8_030_261_248}}))
    assert load(llama | {"quantization_config": AWQ}).weight_bytes == {}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"model.safetensors": 181_000}, 181_000),
        ({"pytorch_model.bin": 182_000, "optimizer.bin": 500_000}, 182_000),
        ({"model.safetensors": 362_000}, 181_000),  # float32, served in 16 bits
        ({"model.safetensors": 135}, None),  # a Git LFS pointer
        ({"model-00001-of-00002.safetensors": 175_000}, None),
        (
            {
                "model-00001-of-00002.safetensors": 100_000,
                "model-00002-of-00002.safetensors": 81_000,
                "consolidated.safetensors": 181_500,
                "pytorch_model.bin": 182_000,
            },
            181_000,
        ),
    ],
)
def test_one_set_of_weight_files_is_measured(load, small, tmp_path, files, expected):
    for name, size_bytes in files.items():
        (tmp_path / name).write_bytes(bytes(size_bytes))
    assert load(small).weight_bytes.get("bf16") == expected


def test_files_that_the_index_names_outweigh_its_total(load, small, tmp_path):
    (tmp_path / "part.safetensors").write_bytes(bytes(60_000))
    index = {"metadata": {"total_size": 99_000}, "weight_map": {"a": "part.safetensors"}}
    (tmp_path / INDEX).write_text(json.dumps(index))
    assert load(small | {"quantization_config": AWQ}).weight_bytes == {"int4": 60_000}


def test_only_a_folder_with_weights_is_offered_to_engines(load, small, tmp_path):
    assert load(small).path is None
    (tmp_path / "model.safetensors").write_bytes(bytes(181_000))
    assert find_model(str(tmp_path)).path == str(tmp_path)


def test_a_config_with_another_name_does_not_claim_its_neighbours(small, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(bytes(181_000))
    (tmp_path / "other.json").write_text(json.dumps(small))
    assert find_model("other.json", tmp_path).weight_bytes == {}


def test_a_folder_without_a_config_says_so(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*config\.json"):
        find_model(str(tmp_path))
