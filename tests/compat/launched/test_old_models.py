from pathlib import Path

import mujoco
import numpy as np
import pytest
from mujoco_py import MjSim, load_model_from_path, load_model_from_xml

BALLS = """
<worldbody>
  <body><freejoint/><geom name="a" size="1"/></body>
  <body pos="1 0 0"><freejoint/><geom name="b" size="1"/></body>
  <body pos="9 0 0"><freejoint/><geom name="c" size="1"/></body>
  <body pos="9 1 0"><freejoint/><geom name="d" size="1" contype="0" conaffinity="0"/></body>
</worldbody>
<contact><pair geom1="c" geom2="d"/></contact>
"""


def load(text):
    return load_model_from_xml(f"<mujoco>{text}</mujoco>")


def posed(text):
    sim = MjSim(load(text))
    sim.forward()
    return sim


def test_global_coordinates_put_everything_where_they_say():
    data = posed("""
        <compiler coordinate="global"/>
        <worldbody><body name="upper" pos="1 0 2" euler="0 0 90">
          <joint name="hip" pos="1 0 3" axis="1 0 0"/><geom name="upper" type="capsule" fromto="1 0 3 1 2 3" size=".1"/>
          <body name="lower" pos="0.13/2 0 0.1"><site name="toe" pos="4 5 6"/><geom size=".1"/></body>
          <body name="placeless"><geom pos="7 8 9" size=".1"/></body>
        </body></worldbody>
    """).data
    found = [
        *(data.get_joint_xanchor("hip"), data.get_joint_xaxis("hip"), data.get_geom_xpos("upper")),
        *(data.get_site_xpos("toe"), data.get_body_xpos("lower"), data.get_body_xpos("placeless")),
    ]
    np.testing.assert_allclose(found, [[1, 0, 3], [1, 0, 0], [1, 1, 3], [4, 5, 6], [0.13, 0, 0], [7, 8, 9]], atol=1e-12)


@pytest.mark.parametrize(("collision", "touching"), [("all", [0, 2]), ("dynamic", [0]), ("predefined", [2])])
def test_the_choice_of_collisions_holds(collision, touching):
    data = posed(f'<option collision="{collision}"/>{BALLS}').data
    assert sorted(contact.geom1 for contact in data.contact) == touching


def test_renamed_and_dropped_settings():
    model = load("""
        <option apirate="200" mpr_iterations="7" impedance="sigmoid">
          <flag passive="disable" sensornoise="disable"/>
        </option>
        <size nstack="10" njmax="1" nuser_geom="1" nuser_site="3"/><visual><quality numarrows="2"/></visual>
        <default class="robot"><geom size="1" conaffinity="1."/></default>
        <!-- Two dashes -- are not XML. -->
        <worldbody><body childclass="robot">
          <joint damping="5"/><geom name="twin" user="1 2"/><geom name="twin"margin=".3" gap=".1"/>
        </body></worldbody>
    """)
    assert model.opt.ccd_iterations == 7 and model.geom_user.tolist() == [[1, 2], [0, 0]] and model.nuser_site == 3
    assert model.geom_name2id("twin") == 0 and model.geom_margin[1] == pytest.approx(0.2)
    sim = MjSim(model)
    sim.data.qvel[0] = 1
    sim.step()
    assert sim.data.qvel[0] == 1


@pytest.mark.skipif(not hasattr(mujoco.MjSpec, "copy_back"), reason="This MuJoCo has no get_xml.")
def test_a_range_is_no_limit_until_it_is_switched_on():
    text = """
        <worldbody><body><joint name="j" range="0 1"/><joint range="0 1" limited="true" axis="1 0 0"/><geom size="1"/>
        </body></worldbody><actuator><motor joint="j" ctrlrange="-1 1"/></actuator>
    """
    old, todays = load(text), load(f'<compiler autolimits="true"/>{text}')
    for model in (old, load_model_from_xml(old.get_xml())):
        assert [*model.jnt_limited, *model.actuator_ctrllimited] == [0, 1, 0]
    assert [*todays.jnt_limited, *todays.actuator_ctrllimited] == [1, 1, 1]


@pytest.mark.skipif(not hasattr(mujoco.MjSpec, "copy_back"), reason="This MuJoCo has no get_xml.")
def test_includes_and_assets_are_found_and_nothing_is_written(tmp_path):
    files = {
        "task/main.xml": '<mujoco><include file="../common/parts.xml"/></mujoco>',
        "common/parts.xml": """<mujocoinclude>
            <compiler meshdir="../shapes"/><option apirate="1"/><asset><mesh file="wedge.obj"/></asset>
            <worldbody><include file="../common/wedge.xml"/></worldbody></mujocoinclude>""",
        "common/wedge.xml": '<mujoco><geom type="mesh" mesh="wedge"/></mujoco>',
        "shapes/wedge.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    before = set(tmp_path.rglob("*"))
    model = load_model_from_path("task/main.xml")
    assert model.mesh_names == load_model_from_xml(model.get_xml()).mesh_names == ("wedge",)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('<worldbody><body><composite type="rope"/></body></worldbody>', "<composite>"),
        ('<equality><distance geom1="a" geom2="b"/></equality>', "<distance>"),
        ('<option impedance="linear"/>', 'impedance="linear"'),
        ("<worldbody><body></worldbody>", "</worldbody>"),
        ("<worldbody><geom size=1/></worldbody>", "size=1"),
        ('<include file="absent.xml"/>', "absent.xml"),
    ],
)
def test_what_cannot_be_translated_is_named(text, named):
    with pytest.raises((ValueError, FileNotFoundError), match=named):
        load(text)
