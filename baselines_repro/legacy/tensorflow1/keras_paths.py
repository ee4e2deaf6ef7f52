"""Where tf.keras and stand-alone Keras are served from: mostly the Keras of 2020, which TensorFlow 2 kept."""

_OWN, _KEPT = "baselines_repro.legacy.tensorflow1", "tensorflow.python.keras"
_OPTIMIZERS = "SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam"

_ENGINE = [
    f"{_KEPT}.engine.base_layer:Layer",
    f"{_KEPT}.engine.input_layer:Input,InputLayer",
    f"{_KEPT}.engine.input_spec:InputSpec",
    f"{_KEPT}.models:Model,Network=Functional",
    f"{_KEPT}.utils.layer_utils:get_source_inputs",
]
# What both had, by the path below the package.
_SHARED = {
    "": [
        f"{_KEPT}.models:Input,Model,Sequential",
        f"{_KEPT}:activations,callbacks,constraints,initializers,losses,metrics,models,regularizers",
    ],
    ".layers": [
        f"{_KEPT}.layers",
        f"{_KEPT}.layers.recurrent:GRU,GRUCell,LSTM,LSTMCell",
        f"{_OWN}.normalization:BatchNormalization,LayerNormalization",
        f"{_OWN}.keras_layers:GaussianNoise,GaussianDropout,TimeDistributed",
    ],
    ".layers.noise": [f"{_OWN}.keras_layers:GaussianNoise,GaussianDropout"],
    ".layers.normalization": [f"{_OWN}.normalization:BatchNormalization,LayerNormalization"],
    ".layers.wrappers": [f"{_OWN}.keras_layers:TimeDistributed"],
    ".utils": [
        f"{_KEPT}.utils.np_utils:to_categorical,normalize",
        f"{_KEPT}.utils.generic_utils:Progbar,CustomObjectScope,custom_object_scope,get_custom_objects,"
        "serialize_keras_object,deserialize_keras_object",
        f"{_KEPT}.utils.data_utils:Sequence,OrderedEnqueuer,GeneratorEnqueuer",
        f"{_KEPT}.utils.layer_utils:get_source_inputs,print_summary",
        f"{_KEPT}.utils.vis_utils:plot_model,model_to_dot",
    ],
}
_TF_KERAS = {
    **_SHARED,
    "": [f"{_KEPT}:__version__,backend", *_SHARED[""]],
    ".optimizers": [
        f"{_KEPT}.optimizers:get,serialize,deserialize",
        f"{_KEPT}.optimizer_v2.optimizer_v2:Optimizer=OptimizerV2",
        f"{_KEPT}.optimizer_v2.gradient_descent:SGD",
        f"{_KEPT}.optimizer_v2:schedules=learning_rate_schedule",
        *(f"{_KEPT}.optimizer_v2.{name.lower()}:{name}" for name in (*_OPTIMIZERS[1:], "Ftrl")),
    ],
    ".preprocessing.sequence": ["keras.utils:pad_sequences"],
}
_CONV2D = f"{_OWN}.keras_alone:Conv2D,Convolution2D=Conv2D"
_BACKEND = [f"{_KEPT}.backend", f"{_OWN}.keras_alone:function,image_dim_ordering,set_image_dim_ordering"]
_ALONE = {
    **_SHARED,
    "": [f"{_OWN}.keras_alone:__version__", *_SHARED[""]],
    ".backend": _BACKEND,
    ".backend.common": _BACKEND,
    ".backend.tensorflow_backend": [*_BACKEND, f"{_OWN}.mode:tf=v1"],
    **dict.fromkeys((".engine", ".engine.base_layer", ".engine.network", ".engine.topology"), _ENGINE),
    ".engine.training": _ENGINE,
    ".layers": [_CONV2D, *_SHARED[".layers"]],
    ".layers.convolutional": [_CONV2D, f"{_KEPT}.layers.convolutional", f"{_KEPT}.layers.pooling"],
    ".optimizers": [
        f"{_OWN}.keras_optimizers:{','.join(f'{name},{name.lower()}={name}' for name in _OPTIMIZERS)}",
        f"{_KEPT}.optimizer_v1:Optimizer,TFOptimizer",
        f"{_KEPT}.optimizers:get,serialize,deserialize",
    ],
    ".preprocessing.sequence": _TF_KERAS[".preprocessing.sequence"],
    **{f".utils.{name}_utils": [f"{_KEPT}.utils.{name}_utils"] for name in ("conv", "data", "generic", "np", "vis")},
}

PATHS = {
    **{f"keras{part}": sources for part, sources in _ALONE.items()},
    **{f"tensorflow.keras{part}": sources for part, sources in _TF_KERAS.items()},
    **{f"tensorflow.contrib.keras{part}": sources for part, sources in _TF_KERAS.items()},
    **{f"{_KEPT}{part}": sources for part, sources in _TF_KERAS.items()},
    _KEPT: [_KEPT],
    f"{_KEPT}.engine": [f"{_KEPT}.engine", *_ENGINE],
    f"{_KEPT}.engine.network": _ENGINE,
    f"{_KEPT}.utils": [f"{_KEPT}.utils", *_SHARED[".utils"]],
}

_LACKING = {
    "applications": "Its networks were downloads.",
    "datasets": "Its data sets were downloads.",
    "layers.Merge": "Keras 2.2 removed it. Use Add, Concatenate and the like.",
    "layers.CuDNNLSTM": "Use LSTM with recurrent_activation='sigmoid'.",
    "layers.CuDNNGRU": "Use GRU with recurrent_activation='sigmoid' and reset_after=True.",
    "layers.Bidirectional": "Concatenate two recurrent layers, one with go_backwards=True and its steps reversed.",
}
LACKING = {f"{package}.{name}": why for package in ("keras", "tensorflow.keras") for name, why in _LACKING.items()}
