-- Plays beats.txt onto an Avalon-ST bus that stalls, and whose ready is only pulled up.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use std.textio.all;

entity bench is
end entity;

architecture plays of bench is
  signal clock : std_logic := '0';
  signal st_data : std_logic_vector(63 downto 0);
  signal st_empty : unsigned(2 downto 0);
  signal st_valid, st_ready, st_endofpacket : std_logic;
  signal noise : std_logic_vector(6 downto 0) := "0000001";
begin
  clock <= not clock after 4 ns;
  noise <= noise(5 downto 0) & (noise(6) xor noise(5)) when rising_edge(clock);
  st_ready <= 'H' when noise(0) = '1' or noise(3) = '1' else '0';

  process
    file beats : text open read_mode is "beats.txt";
    variable row : line;
    variable beat : std_logic_vector(72 downto 0);
    variable unused : natural;
  begin
    wait until rising_edge(clock);
    while not endfile(beats) loop
      readline(beats, row);
      read(row, beat);
      unused := 0;
      for lane in 0 to 7 loop
        st_data(63 - 8 * lane downto 56 - 8 * lane) <= beat(8 * lane + 7 downto 8 * lane);
        if beat(64 + lane) = '0' then
          unused := unused + 1;
        end if;
      end loop;
      st_empty <= to_unsigned(unused, 3);
      st_endofpacket <= beat(72);
      st_valid <= '1';
      wait until rising_edge(clock) and st_ready = 'H';
    end loop;
    st_valid <= '0';
    wait for 20 ns;
    std.env.finish;
  end process;
end architecture;
