import copy
import ctypes
import ctypes.util
import io
import pickle

import mujoco
import mujoco_py
import numpy as np
import pytest
from mujoco_py import MjSim, MjSimState, const, functions, load_model_from_xml
from mujoco_py.builder import MujocoException
from mujoco_py.mjlib import mjlib
from mujoco_py.modder import LightModder, TextureModder

SCENE = """
<mujoco>
  <asset>
    <texture name="paint" type="cube" builtin="flat" rgb1="1 0 0" rgb2="1 0 0" width="8" height="8"/>
    <material name="paint" texture="paint"/>
  </asset>
  <worldbody>
    <light name="sun" pos="0 -3 3" dir="0 1 -1"/>
    <camera name="front" pos="0 -2 0.6" xyaxes="1 0 0 0 0 1"/>
    <geom name="floor" type="plane" size="5 5 1" rgba="0 0 0 1"/>
    <site name="mark"/>
    <body name="ball" pos="0 0 0.2">
      <freejoint name="loose"/><geom name="ball" size="0.2" mass="2" material="paint"/>
    </body>
    <body pos="3 0 2">
      <joint name="shoulder" axis="0 1 0"/><geom size="0.1"/>
      <body name="forearm" pos="0.5 0 0">
        <joint name="elbow" axis="0 1 0"/><geom size="0.1" pos="0.5 0 0"/><site name="tip" pos="0.5 0 0"/>
      </body>
    </body>
    <body name="target" mocap="true" pos="-3 0 2"/>
    <body name="follower" pos="-3 0 1"><freejoint/><geom size="0.1"/></body>
  </worldbody>
  <equality><joint joint1="elbow" joint2="shoulder" active="false"/><weld body1="target" body2="follower"/></equality>
  <actuator><motor name="motor" joint="elbow" gear="3"/></actuator>
</mujoco>
"""


@pytest.fixture
def sim():
    sim = MjSim(load_model_from_xml(SCENE), nsubsteps=50)
    sim.forward()
    return sim


def test_things_are_found_by_name(sim):
    model, data = sim.model, sim.data
    assert model.body_names == ("world", "ball", "forearm", "target", "follower") and model.body_id2name(2) is None
    assert model.body_name2id("forearm") == model.body_names.index(b"forearm") == 3
    assert (model.get_joint_qpos_addr("loose"), model.get_joint_qvel_addr("elbow")) == ((0, 7), 7)
    data.set_joint_qpos("elbow", np.pi / 2)
    model.site_pos[model.site_name2id("mark")] = 1, 2, 3
    sim.forward()
    np.testing.assert_allclose(data.site_xpos, [[1, 2, 3], [3.5, 0, 1.5]], atol=1e-12)
    assert data.get_body_xmat("forearm")[0, 2] == pytest.approx(1) and data.get_joint_qpos("loose").shape == (7,)
    with pytest.raises(ValueError, match=r"no geom 'bal'.*'ball'"):
        model.geom_name2id("bal")
    with pytest.raises(ValueError, match="not a mocap body"):
        data.set_mocap_pos("ball", [0, 0, 0])


def test_jacobians_and_inertia_are_flat(sim):
    model, data, nv = sim.model, sim.data, sim.model.nv
    data.set_joint_qvel("shoulder", 2)
    np.testing.assert_allclose([data.get_site_xvelp("tip"), data.site_xvelr[1]], [[0, 0, -2], [0, 2, 0]])
    flat, column = np.zeros(3 * nv), np.zeros((3, nv))
    functions.mj_jacSite(model, data, flat, None, 1)
    mjlib.mj_jacSite(model.ptr, data.ptr, column.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), None, 1)
    assert flat.tolist() == data.get_site_jacp("tip").tolist() == column.ravel().tolist() and column[2, 7] == -0.5
    dense, product, expected, vector = np.ones(nv * nv), np.zeros(nv), np.zeros(nv), np.arange(float(nv))
    functions.mj_fullM(model, dense, data.qM)
    functions.mju_mulMatVec(product, dense, vector, nv, nv)
    functions.mj_mulM(model, data, expected, vector)
    np.testing.assert_allclose(product, expected)
    assert data.qM.shape == (model.nM,) and data.actuator_moment[0, 7] == 3
    assert functions.mju_norm(np.array([3.0, 4, 12]), 2) == 5


def test_a_resting_ball_touches_the_floor_and_is_borne_by_it(sim):
    for _ in range(10):
        sim.step()
    contact, force = sim.data.contact[0], np.zeros(6)
    functions.mj_contactForce(sim.model, sim.data, 0, force)
    assert sim.data.time == pytest.approx(1) and (contact.geom1, contact.geom2, sim.data.contact[50].geom2) == (0, 1, 0)
    assert [force[0], sim.data.cfrc_ext[1, 5]] == pytest.approx([2 * 9.81] * 2, rel=1e-3)
    assert sim.ray([0, 0, 1], [0, 0, -1], group_filter=[1] * 5) == (pytest.approx(0.6, abs=1e-2), 1)


def test_welds_are_changed_through_the_old_fields(sim):
    assert sim.model.eq_type[1] == const.EQ_WELD
    assert sim.model.eq_data.tolist() == [[0, 1, 0, 0, 0, 0, 0], [0, 0, -1, 1, 0, 0, 0]]
    sim.model.eq_data[1, :] = [0, 0, 0, 1, 0, 0, 0]
    sim.data.set_mocap_pos("target", [-3, 1, 2])
    for _ in range(5):
        sim.step()
    np.testing.assert_allclose(sim.data.get_body_xpos("follower"), [-3, 1, 2], atol=1e-2)
    sim.model.eq_active[1] = 0
    sim.step()
    assert sim.data.get_body_xvelp("follower")[2] == pytest.approx(-0.981, abs=1e-2)


def test_a_state_comes_back_with_what_the_users_dynamics_keep(sim):
    sim.udd_callback = lambda sim: {"steps": sim.udd_state["steps"] + 1 if sim.udd_state else 0, "pair": np.ones(2)}
    sim.step()
    state = pickle.loads(pickle.dumps(sim.get_state()))
    sim.step()
    assert sim.get_state() != state and sim.udd_state["steps"] == 2
    sim.set_state_from_flattened(state.flatten())
    assert sim.get_state() == state == MjSimState.from_flattened(state.flatten(), sim) and state.act is None


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda sim: pickle.loads(pickle.dumps(sim))])
def test_a_copy_of_a_simulation_is_on_its_own(sim, duplicate):
    sim.step()
    other = duplicate(sim)
    other.step()
    other.model.body_mass[1] = 5
    assert sim.data.time == pytest.approx(other.data.time / 2) and sim.model.body_mass[1] == 2
    assert other.data.model is other.model and other.data.get_joint_qvel("loose").shape == (6,)


@pytest.mark.skipif(not hasattr(mujoco.MjSpec, "copy_back"), reason="This MuJoCo has no get_xml.")
def test_a_model_is_saved_as_it_is_now(sim):
    sim.model.geom_size[1, 0], sim.data.qpos[7] = 0.3, 0.25
    sim.save(file := io.StringIO())
    again = load_model_from_xml(file.getvalue())
    assert (again.geom_size[1, 0], again.key_qpos[0, 7]) == (0.3, 0.25)
    assert mujoco_py.load_model_from_mjb(sim.model.get_mjb()).geom_size[1, 0] == 0.3


@pytest.mark.filterwarnings("ignore:MuJoCo")
def test_an_unstable_simulation_raises_unless_told_not_to(sim):
    sim.data.qvel[0] = np.nan
    with pytest.raises(MujocoException, match="unstable"):
        sim.step()
    sim.reset()
    sim.data.qvel[0] = np.nan
    with mujoco_py.ignore_mujoco_warnings():
        sim.step()


def test_a_pool_steps_its_first_simulations(sim):
    pool = mujoco_py.MjSimPool.create_from_sim(sim, 3)
    pool.step(2)
    assert [each.data.time for each in pool.sims] == pytest.approx([0.1, 0.1, 0])


def test_a_viewer_is_harmless_without_a_screen(sim):
    viewer = mujoco_py.MjViewer(sim)
    viewer.cam.type, viewer.cam.trackbodyid, viewer.vopt.geomgroup[0] = const.CAMERA_TRACKING, 1, 0
    viewer.add_marker(pos=[0, 0, 1], label="goal")
    viewer.add_overlay(const.GRID_TOPLEFT, "reward", "1")
    viewer.render()
    assert not viewer._markers and viewer._opengl is None and sim._render_context_window is viewer


@pytest.mark.skipif(not any(map(ctypes.util.find_library, ("EGL", "OSMesa"))), reason="There is no OpenGL.")
def test_pictures_are_upside_down_and_show_changed_textures(sim):
    sim.model.vis.quality.shadowsize = sim.model.vis.quality.offsamples = 0
    picture, depth = sim.render(40, 30, camera_name="front", depth=True)
    assert picture[:15, :, 0].max() > 100 and picture[15:].max() == 0 and depth[7, 20] < depth[29, 20] == 1
    assert sim.render(40, 30, segmentation=True)[7, 20].tolist() == [const.OBJ_GEOM, 1]
    TextureModder(sim).set_rgb("ball", (0, 0, 255))
    LightModder(sim).set_specular("sun", (0, 0, 0))
    red, _, blue = sim.render(40, 30)[7, 20]
    assert blue > 100 > red
    sim.render_contexts[0].finish()


def test_the_model_of_2017_has_columns_and_steps_itself(tmp_path):
    (tmp_path / "scene.xml").write_text(SCENE)
    model = mujoco_py.MjModel(b"scene.xml")
    assert model.body_mass.shape == (6, 1) and model.body_names[1:3] == [b"ball", b""]
    assert model.joint_adr(b"elbow") == (8, 7, 1)
    before = model.data.qpos
    model.data.qvel = np.eye(model.nv)[0]
    model.step()
    assert before[0, 0] == 0 < model.data.qpos[0, 0] and model.body_comvels[1, 0] == pytest.approx(1, abs=0.05)
    mjlib.mj_resetData(model.ptr, model.data.ptr)
    assert model.data.time == 0
